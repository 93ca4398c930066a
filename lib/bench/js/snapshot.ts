import { types } from "node:util";

/** A copy of the containers in a result, since a later subject may fill the same ones anew. Other objects stay as they are. */
export function snapshot(value: unknown, copies = new Map<unknown, unknown>()): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  if (types.isTypedArray(value)) return value.slice();
  const inner = (item: unknown): unknown => snapshot(item, copies);
  const noted = <T>(copy: T): T => (copies.set(value, copy), copy);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Set.prototype) return new Set(value as Set<unknown>);
  if (prototype === Map.prototype) {
    const copy = noted(new Map());
    for (const [key, item] of value as Map<unknown, unknown>) copy.set(key, inner(item));
    return copy;
  }
  if (prototype === Array.prototype) {
    const copy = noted(new Array<unknown>());
    for (const item of value as unknown[]) copy.push(inner(item));
    return copy;
  }
  if (prototype !== Object.prototype) return value;
  const copy = noted<Record<string, unknown>>({ ...value });
  for (const key of Object.keys(copy)) copy[key] = inner(copy[key]);
  return copy;
}
