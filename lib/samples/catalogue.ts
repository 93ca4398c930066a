/** Public traces for teaching. They belong to other projects, so tracebook only knows where they are. */

interface Source {
  repository: string;
  commit: string;
  licence: string;
}

export interface Listed {
  name: string;
  source: Source;
  path: string;
  sha256: string;
}

const KINETO = {
  repository: "pytorch/kineto",
  commit: "041e7ce99f1562dd81232ee58b7c454ef16bfae2",
  licence: "BSD-3-Clause",
};
const HTA = {
  repository: "facebookresearch/HolisticTraceAnalysis",
  commit: "f4d0062c382f42bd8a74838bcdad1916c7d5d2da",
  licence: "MIT",
};
const TRACELENS = {
  repository: "AMD-AGI/TraceLens",
  commit: "171dd74721ca1ec45709e5805b68ae1f65e27811",
  licence: "MIT",
};

export const CATALOGUE: Listed[] = [
  {
    name: "resnet50-2021-workers0",
    source: KINETO,
    path: "tb_plugin/samples/resnet50_num_workers_0/worker0.1623143089861.pt.trace.json.gz",
    sha256: "a91798b500ce9d6e21c416ce32dcd8ecf4788489df86f59ba2f944906c90b853",
  },
  {
    name: "resnet50-2021-workers4",
    source: KINETO,
    path: "tb_plugin/samples/resnet50_num_workers_4/worker0.1623212756351.pt.trace.json.gz",
    sha256: "c290eb249e74824736f81886587614fc5d96660d3e60d0c256dee4b4a0e268f6",
  },
  {
    name: "alexnet-sync",
    source: HTA,
    path: "tests/data/critical_path/alexnet/benchmark_result_2869224_1695835535_trace.json.gz",
    sha256: "b9febb1abc8cc729a2890fb6a4171de9867ba72c944437ee046067e7c89912dc",
  },
  {
    name: "ns-resolution",
    source: HTA,
    path: "tests/data/ns_resolution_trace/rank-0.Apr_03_18_51_38.1102.pt.trace.json.gz",
    sha256: "e279d7280e73719e8dd9550e120cfe081fbe268596bd297fe5fcbf63e2b75a09",
  },
  {
    name: "nccl-collective-args",
    source: HTA,
    path: "tests/data/nccl_parser_config/nccl_data.json.gz",
    sha256: "c1cf9c575fdcd7bdc6326ceab834f94b351f81ae55577a7471aa9e328fb8b58e",
  },
  {
    name: "amd-mi250-toy",
    source: HTA,
    path: "tests/data/amd_trace/mi250_minitoy_train_ROCm6_2_kineto.json.gz",
    sha256: "39fdab670f9e80a05ccc6d0d07611b3aeba1092fa10681d8dd08cea48d0488b5",
  },
  {
    name: "bert-h100",
    source: TRACELENS,
    path: "tests/traces/h100/gaunernst_bert-small-uncased__1016001.json.gz",
    sha256: "309220b5130afa8bc5151252fb1fc3fc9fe6cdc099a07854c0c157e03abb4233",
  },
  {
    name: "bert-mi300",
    source: TRACELENS,
    path: "tests/traces/mi300/gaunernst_bert-small-uncased__1016001.json.gz",
    sha256: "32f123ef8a3d14c8352b43bd540fe42b4a9e07225700af5e261e29b4de9e6f8c",
  },
  {
    name: "qwen-h100",
    source: TRACELENS,
    path: "tests/traces/h100/Qwen_Qwen1.5-0.5B-Chat__1016005.json.gz",
    sha256: "7c4a4b817b79db0aa90f0df0368de88ac6f6e22261864b68fa88d0a3f9c5c63d",
  },
  {
    name: "resnet-ddp-mi300",
    source: TRACELENS,
    path: "tests/traces/mi300/resnet_act_checkpoint.json.gz",
    sha256: "0a6a7dfe1f0bf16c74876ebabffbac57b350d8897c4ad42c3dcf6d1dab2aa2aa",
  },
  {
    name: "llm-b200",
    source: TRACELENS,
    path: "tests/traces/b200/eager_trace.json.gz",
    sha256: "7f5e9c9dc4ba71371fde1d947204134575b05d7a614986f249fa8142663c7ca2",
  },
  {
    name: "vllm-graph-decode",
    source: TRACELENS,
    path: "tests/traces/inference/vllm_decode_full/graph_execution.json.gz",
    sha256: "da0a9ffe51da7b5cc0ece37be5708c4c002a2f89e2839bd2bad00ab8d7e6f8c5",
  },
];

/** TRACEBOOK_SAMPLES_URL names a mirror with the same paths. */
export function addressOf({ source, path }: Listed): string {
  const base = process.env.TRACEBOOK_SAMPLES_URL || "https://raw.githubusercontent.com";
  return `${base.replace(/\/$/, "")}/${source.repository}/${source.commit}/${path}`;
}

/** For a file with this checksum, whatever it is called now. */
export function creditFor(sha256: string | null): string | null {
  const source = CATALOGUE.find((listed) => listed.sha256 === sha256)?.source;
  if (!source) return null;
  return `It is from ${source.repository} on GitHub, at commit ${source.commit.slice(0, 7)}, under the ${source.licence} licence.`;
}
