/** Markup as a tree. Going through one also closes whatever a cell left open. */
import { parseFragment, serialize, type DefaultTreeAdapterTypes } from "parse5";

export type Node = DefaultTreeAdapterTypes.ChildNode;
export type Element = DefaultTreeAdapterTypes.Element;
export type Parent = DefaultTreeAdapterTypes.ParentNode;

export const isElement = (node: Node): node is Element => "tagName" in node;

export const attributeOf = (element: Element, name: string): string | undefined =>
  element.attrs.find((one) => one.name === name)?.value;

export function* nodesIn(parent: Parent): Generator<Node> {
  for (const node of parent.childNodes) {
    yield node;
    if (isElement(node)) yield* nodesIn(node);
  }
}

export function changeHtml(html: string, change: (node: Node) => void): string {
  const tree = parseFragment(html);
  for (const node of nodesIn(tree)) change(node);
  return serialize(tree);
}

export const isOwnOutput = (html: string): boolean => html.startsWith('<div class="tracebook ');
