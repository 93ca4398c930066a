#pragma once

#include "program.h"

namespace tracebook::simulator {

// The state of 32 threads. Each lane has its own position and its own stack of calls.
struct Warp {
  struct Frame {
    int call;
    size_t bytes;
  };

  int first_thread = 0;
  Lanes alive = 0;
  // At a block's barrier, at an instruction for the whole warp, and in a loop that waits for
  // memory.
  Lanes at_barrier = 0, meeting = 0, resting = 0;
  Lanes carries = 0;
  int idleness = 0;
  uint64_t last_polled = 0;
  std::array<int, kLanes> position{};
  // The first frame is the kernel's own.
  std::array<std::vector<Frame>, kLanes> frames;
  // By depth, and then by register.
  std::vector<Row> registers;
  // By depth, and then by lane.
  std::vector<uint8_t> local;
  std::array<Row, kSpecials> specials{};
};

// One instruction, for the lanes of a warp that take it together.
struct Step {
  const Launch& launch;
  const std::vector<Row>& constants;
  Warp& warp;
  const Instruction& in;
  int position;
  size_t depth;
  Lanes lanes;

  Row& Register(int operand) const {
    return warp.registers[depth * launch.registers + operand / 4];
  }

  const Row& Read(int operand) const {
    if (operand % 4 == kRegister) return Register(operand);
    return operand % 4 == kConstant ? constants[operand / 4] : warp.specials[operand / 4];
  }

  const Row& In(size_t i) const { return Read(in.inputs.at(i)); }

  void Put(size_t i, int lane, uint64_t value) const {
    if (i < in.outputs.size() && in.outputs[i] != kNoOperand) Register(in.outputs[i])[lane] = value;
  }

  uint8_t* Frame(size_t at_depth, int lane) const {
    return warp.local.data() + (at_depth * kLanes + lane) * launch.most_frame;
  }

  Site SiteOf(int lane) const { return {position, warp.first_thread + lane}; }
};

// Instructions that touch only registers.
void Compute(const Step& step);
// Shuffles, votes, matches and reductions. The last input of each is its mask. `values` are
// the first inputs of all the lanes that are `present`, which may have come from other branches.
void Exchange(const Step& step, const Row& values, Lanes present);

}  // namespace tracebook::simulator
