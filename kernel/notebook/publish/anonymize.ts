/** Takes user names, host names and home folders out of a document, and out of the data behind its pictures. */
import { homedir, hostname, userInfo } from "node:os";
import { deflateSync, inflateSync } from "node:zlib";
import { abbreviate } from "../../../lib/display/abbreviate.ts";
import { pack, unpack } from "../../../lib/plot/drawing/packing.ts";
import type { Document, Part } from "./document.ts";
import { dataUri, fromDataUri, type Picture } from "./images.ts";
import { attributeOf, changeHtml, isElement, isOwnOutput, type Element } from "./tree.ts";

const HOME =
  /(?:(?<![\w.-])(?:\/(?:data|mnt|nfs|usr|var|export))?\/(?:home|[Uu]sers|scratch)\/|\b[A-Z]:\\+Users\\+)([\p{L}\d_][\p{L}\d_.@-]*)|(?<![\w./-])\/root(?![\w.-])/gu;
/** The profiler's own names for traces start with the host's. */
const TRACE_NAME = /(?<![\w.-])([A-Za-z][A-Za-z\d.-]*)_\d+\.\d+\.pt\.trace/g;
/** As in a prompt, an ssh command or an address; but not a package's version, or Python's attention@self.weight. */
const LOGIN =
  /(?<![\w.@/-])([a-z][\w.-]*)@([a-z][\w.-]*\.(?:com|org|net|edu|gov|internal|local|example|[a-z]{2})(?![\w(])|[a-z][\w-]*(?=:[~/]))/g;
/** These name nobody, and are ordinary words in code. */
const COMMON =
  /^(\d*|.|root|user|admin|ubuntu|debian|node|runner|test|dev|app|build|work|worker\d*|rank\d*|host|localhost|shared|jovyan|docker|main|data|gpu|cpu|git|tmp|train|models?|datasets?|logs?|checkpoints?)$/i;
const TEXT_ATTRIBUTES = ["title", "alt", "aria-label", "href"];

type Change = (text: string) => string;

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

function inValue(value: unknown, change: Change): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => inValue(item, change));
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [change(key), inValue(item, change)]),
  );
}

const inSvg = (svg: string, change: Change): string =>
  svg.replace(/(?<=>)[^<]+|(?<=aria-label=")[^"]+/g, (text) => change(text));

export const inPicture = ({ type, bytes }: Picture, change: Change): Picture =>
  type.includes("svg")
    ? { type, bytes: Buffer.from(inSvg(bytes.toString(), change)) }
    : { type, bytes };

function inHtml(html: string, change: Change): string {
  return changeHtml(html, (node) => {
    if (isElement(node)) {
      // A table shortens long names, perhaps in the middle of a user's. Its title has the whole.
      const [whole, [text]] = [
        node.tagName === "td" && attributeOf(node, "title"),
        node.childNodes,
      ];
      if (whole && change(whole) !== whole && text && "value" in text && text.value.includes("…"))
        text.value = abbreviate(change(whole), text.value.length);
      for (const attribute of node.attrs) {
        const picture = attribute.name === "src" && fromDataUri(attribute.value);
        if (picture) attribute.value = dataUri(inPicture(picture, change));
        else if (TEXT_ATTRIBUTES.includes(attribute.name) || attribute.name.startsWith("data-"))
          attribute.value = change(attribute.value);
      }
    } else if ("data" in node) node.data = change(node.data);
    else if ("value" in node) {
      const parent = node.parentNode as Element;
      if (parent.tagName !== "script" || !isOwnOutput(html)) node.value = change(node.value);
      else if (attributeOf(parent, "type") === "application/octet-stream") {
        const data = unpack(inflateSync(Buffer.from(node.value, "base64")));
        node.value = deflateSync(pack(inValue(data, change) as object)).toString("base64");
      }
    }
  });
}

function inPart(part: Part, change: Change): Part {
  if (part.kind === "image") return { ...part, ...inPicture(part, change) };
  if (part.kind === "chart")
    return {
      ...part,
      spec: inValue(part.spec, change) as typeof part.spec,
      svg: part.svg && inSvg(part.svg, change),
    };
  if (part.kind === "html") return { ...part, text: inHtml(part.text, change) };
  // A local picture's address must still find it. It does not reach the page.
  const pieces =
    part.kind === "markdown"
      ? part.text.split(
          /((?<=!\[[^\]\n]*\]\()[^)\s]+|(?<=<img [^>]*src=["']?)[^"'>]+|(?<=^\[[^\]\n]+\]: *)\S+\.(?:png|jpe?g|gif|svg|webp)\b)/m,
        )
      : [part.text];
  return {
    ...part,
    text: pieces
      .map((piece, i) => (i % 2 && !/^https?:/.test(piece) ? piece : change(piece)))
      .join(""),
  };
}

function inDocument(document: Document, change: Change): Document {
  return {
    ...document,
    title: document.title && change(document.title),
    name: change(document.name),
    parts: document.parts.map((part) => inPart(part, change)),
    footer: document.footer.map(([label, text]) => [label, change(text)]),
  };
}

function ownUser(): string[] {
  try {
    return [userInfo().username];
  } catch {
    return [];
  }
}

/** Names come from this machine, from the paths in the document, and from `more`, less those `kept`. Gives what it replaced too. */
export function anonymize(
  document: Document,
  more: string[],
  kept: string[],
): { document: Document; replaced: string[]; change: Change } {
  const names = new Map<string, string>();
  const learn = (name: string, stand: string): void =>
    void (COMMON.test(name) || names.set(name.toLowerCase(), stand));
  const learnHost = (host: string): void =>
    [host, host.split(".")[0]].forEach((name) => learn(name, "HOST"));
  learnHost(hostname());
  for (const user of ownUser()) learn(user, "USER");
  inDocument(document, (text) => {
    for (const [, user] of text.matchAll(HOME)) if (user) learn(user.replace(/\.+$/, ""), "USER");
    for (const [, host] of text.matchAll(TRACE_NAME)) learnHost(host);
    for (const [, user, host] of text.matchAll(LOGIN)) {
      learn(user, "USER");
      if (user !== "git") learnHost(host);
    }
    return text;
  });
  for (const text of more.filter(Boolean)) names.set(text.toLowerCase(), "HIDDEN");
  for (const text of kept) names.delete(text.toLowerCase());

  const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length).map(escaped);
  const words = new RegExp(
    `(?<![\\p{L}\\d])(?:${longestFirst.join("|") || "(?!)"})(?![\\p{L}\\d])`,
    "giu",
  );
  const ownHome = new RegExp(
    homedir().length > 1 ? `(?<![\\w./-])${escaped(homedir())}(?![\\w.-])` : "(?!)",
    "g",
  );
  const replaced = new Set<string>();
  const change: Change = (text) =>
    [ownHome, HOME]
      .reduce((changed, home) => changed.replace(home, (found) => (replaced.add(found), "~")), text)
      .replace(words, (found) => (replaced.add(found), names.get(found.toLowerCase()) ?? "HIDDEN"));
  return { document: inDocument(document, change), replaced: [...replaced], change };
}
