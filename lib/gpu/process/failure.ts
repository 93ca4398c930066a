import type { Failure } from "./protocol.ts";

/** An expected failure in a device's process, which the library throws as a TracebookError. */
export class DeviceFailure extends Error implements Failure {
  readonly code: string;
  readonly isFatal: boolean;

  constructor(code: string, message: string, isFatal = false) {
    super(message);
    this.code = code;
    this.isFatal = isFatal;
  }
}
