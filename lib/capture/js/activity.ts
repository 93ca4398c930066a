/** The ranges that are open and the recordings in progress, which GPU devices follow. */
import { isToolListening, nvtx } from "../../os/nvtx.ts";

/** Times are the milliseconds of `performance.now()`. */
export interface Region {
  id: number;
  name: string;
  start: number;
  /** NaN while it is open. */
  end: number;
  isAsync: boolean;
}

/** A launch or a copy, and the call that started it. Times are as a region's, and NaN is unknown. */
export interface DeviceWork {
  kind: "kernel" | "gpu_memcpy" | "gpu_memset" | "gpu_user_annotation";
  name: string;
  call: string;
  called: number;
  returned: number;
  start: number;
  duration: number;
  args: Record<string, unknown>;
}

/** What one request made a device do. */
export interface DeviceActivity {
  /** The device's process, and its name. */
  pid: number;
  label: string;
  /** Those that were open when it was asked. */
  regions: Region[];
  work: DeviceWork[];
}

export interface Recording {
  regions: Region[];
  devices: DeviceActivity[];
  /** Requests to devices that began during the recording. */
  pending: Promise<unknown>[];
}

export const recordings = new Set<Recording>();
export const openRegions = new Set<Region>();
/** Each open device has one, called when a range opens or closes while a tool is listening. */
export const followers = new Set<() => void>();

let regionCount = 0;

export const newRegion = (name: string): Region => ({
  id: regionCount++,
  name,
  start: NaN,
  end: NaN,
  isAsync: false,
});

/** Opens a region, and gives the function that closes it. */
export function openRegion(region: Region): () => void {
  for (const { regions } of recordings) regions.push(region);
  openRegions.add(region);
  const tell = (): void => void (isToolListening && followers.forEach((follow) => follow()));
  tell();
  // A device's process shows it, where it encloses the launches. Here too, it would count twice.
  const own = isToolListening && followers.size === 0 ? nvtx().nvtxStart(region.name) : null;
  region.start = performance.now();
  return () => {
    region.end = performance.now();
    if (own !== null) nvtx().nvtxEnd(own);
    openRegions.delete(region);
    tell();
  };
}
