/** Puts the timelines of several traces one above another, on one clock. */
import type { Bars, TimelineData } from "../drawing/timeline-data.ts";

type Numbers = Uint8Array | Uint32Array | Int32Array | Float64Array;

export interface Layer {
  label: string;
  /** Nanoseconds to add to its times. */
  shift: number;
  data: TimelineData;
}

/** `idStride` is above every id. Each layer's get a multiple of it added, so that no launch joins two traces. */
export function stacked(layers: Layer[], idStride: number): TimelineData {
  const before = (i: number, count: (data: TimelineData) => number): number =>
    layers.slice(0, i).reduce((sum, { data }) => sum + count(data), 0);
  const [lanes, bars, texts, args] = [
    (data: TimelineData) => data.bars.laneStart.length - 1,
    (data: TimelineData) => data.bars.id.length,
    (data: TimelineData) => data.texts.length,
    (data: TimelineData) => data.args.length,
  ].map((count) => layers.map((_, i) => before(i, count)));
  const joined = <T extends Numbers>(
    read: (data: TimelineData) => T,
    change: (value: number, i: number) => number = (value) => value,
    isFence = false,
  ): T => {
    const values = layers.flatMap(({ data }, i) =>
      Array.from(read(data).subarray(isFence && i > 0 ? 1 : 0), (value) => change(value, i)),
    );
    return (read(layers[0].data).constructor as unknown as { from(values: number[]): T }).from(
      values,
    );
  };
  const ownId = (id: number, i: number): number => (id < 0 ? id : id + i * idStride);
  const all: Bars = {
    laneStart: joined(
      (data) => data.bars.laneStart,
      (start, i) => start + bars[i],
      true,
    ),
    ts: joined(
      (data) => data.bars.ts,
      (ts, i) => ts + layers[i].shift,
    ),
    dur: joined((data) => data.bars.dur),
    name: joined(
      (data) => data.bars.name,
      (name, i) => name + texts[i],
    ),
    paint: joined((data) => data.bars.paint),
    id: joined((data) => data.bars.id, ownId),
    fill: joined((data) => data.bars.fill),
  };
  return {
    from: Math.min(...layers.map(({ data, shift }) => data.from + shift)),
    to: Math.max(...layers.map(({ data, shift }) => data.to + shift)),
    texts: layers.flatMap(({ data }) => data.texts),
    tracks: layers.flatMap(({ data, label, shift }, i) =>
      data.tracks.map(({ counter, ...track }) => ({
        ...track,
        label: `${label}: ${track.label}`,
        firstLane: track.firstLane + lanes[i],
        ...(counter && { counter: { ...counter, ts: counter.ts.map((ts) => ts + shift) } }),
      })),
    ),
    bars: all,
    launch: joined((data) => data.launch, ownId),
    argStart: joined(
      (data) => data.argStart,
      (start, i) => start + args[i],
      true,
    ),
    args: joined(
      (data) => data.args,
      (text, i) => text + texts[i],
    ),
    marks: null,
    bands: new Float64Array(),
    mergedBelow: Math.max(...layers.map(({ data }) => data.mergedBelow)),
    idStride,
  };
}
