import type { Link } from "./link.ts";
import type { BackendName } from "./process/protocol.ts";

/** What a device's buffers, kernels and calls hold on to. When nothing does, its process is ended. */
export interface Place {
  readonly link: Link;
}

const abandoned = new FinalizationRegistry<Link>((link) => void link.close());
let opened: WeakRef<Place>[] = [];

export function placeFor(link: Link): Place {
  const place = { link };
  abandoned.register(place, link);
  opened = [...opened.filter((one) => one.deref()), new WeakRef(place)];
  return place;
}

/** The device that was opened last and is open still, among those of some back ends. */
export function latestPlace(...backends: BackendName[]): Place | undefined {
  return opened
    .map((one) => one.deref())
    .findLast(
      (place) => place && !place.link.isClosed && backends.includes(place.link.options.backend),
    );
}
