/** Finds the pictures that Markdown and HTML refer to. */
import { readFileSync } from "node:fs";
import { extname, resolve } from "node:path";
import type { Json } from "../file.ts";
import { IMAGE_TYPES, imageIn } from "./document.ts";

export interface Picture {
  type: string;
  bytes: Buffer;
}

export const dataUri = ({ type, bytes }: Picture): string =>
  `data:${type};base64,${bytes.toString("base64")}`;

export function fromDataUri(uri: string): Picture | null {
  const [head, type] = /^data:(image\/[\w+]+);base64,/.exec(uri) ?? [];
  return head ? { type, bytes: Buffer.from(uri.slice(head.length), "base64") } : null;
}

function decoded(address: string): string {
  try {
    return decodeURIComponent(address);
  } catch {
    return address;
  }
}

/** The picture, or why there is none. Only files with a picture's ending are read, and nothing is fetched. */
export function findPicture(
  address: string,
  folder: string,
  attachments: Record<string, Json> = {},
): Picture | string {
  const name = decoded(address);
  if (address.startsWith("data:")) return fromDataUri(address) ?? "it is not a picture in base64";
  if (name.startsWith("attachment:"))
    return (
      imageIn(attachments[name.slice("attachment:".length)] ?? {}) ??
      "its cell has no such attachment"
    );
  if (/^([a-z]+:|\/\/)/i.test(address)) return "it is on the network: save it beside the notebook";
  const path = name.replace(/[?#].*/, "");
  const type = IMAGE_TYPES.find((one) =>
    one.startsWith(`image/${extname(path).slice(1).toLowerCase().replace("jpg", "jpeg") || "?"}`),
  );
  try {
    return type
      ? { type, bytes: readFileSync(resolve(folder, path)) }
      : "its name is not a picture's";
  } catch {
    return "the file cannot be read";
  }
}
