import type { Kernel } from "@jupyterlab/services";

export interface RunningKernel {
  services: Kernel.IKernelConnection;
  /** Resolves, with a sentence, if the kernel or the way to it is lost. */
  lost: Promise<string>;
  interrupt(): Promise<void>;
  stop(): Promise<void>;
}
