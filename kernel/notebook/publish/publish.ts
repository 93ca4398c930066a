import { writeText } from "../../../lib/atomic-write.ts";
import { ellipsize, printable } from "../../../lib/display/format.ts";
import type { Notebook } from "../file.ts";
import { documentOf } from "./document.ts";
import type { Pictures } from "./html.ts";
import { findPicture, type Picture } from "./images.ts";

export interface PublishOptions {
  out: string;
  format: "html" | "markdown";
  title?: string;
  anonymize?: boolean;
  hide: string[];
  keep: string[];
}

export interface Published {
  warnings: string[];
  /** The names and folders that were taken out. */
  replaced: string[];
}

export async function publishNotebook(
  notebook: Notebook,
  path: string,
  options: PublishOptions,
): Promise<Published> {
  const warnings = new Set<string>();
  let document = documentOf(notebook, path, options.title);
  let replaced: string[] = [];
  let vet = (picture: Picture): Picture => picture;
  if (options.anonymize || options.hide.length > 0) {
    const { anonymize, inPicture } = await import("./anonymize.ts");
    const result = anonymize(document, options.hide, options.keep);
    ({ document, replaced } = result);
    vet = (picture) => {
      if (!picture.type.includes("svg"))
        warnings.add(
          "Names cannot be taken out of PNG and JPEG pictures, so look at those yourself.",
        );
      return inPicture(picture, result.change);
    };
    for (const part of document.parts) if (part.kind === "image") vet(part);
  }
  const pictures: Pictures = (address, attachments) => {
    const found = findPicture(address, document.folder, attachments);
    if (typeof found !== "string") return vet(found);
    warnings.add(`The picture ${ellipsize(printable(address), 80)} is left out: ${found}.`);
    return null;
  };
  const code = notebook.cells.filter(
    ({ cell_type, source }) => cell_type === "code" && source.trim(),
  );
  if (
    code.length > 0 &&
    code.every(({ execution_count, outputs }) => execution_count === null && outputs!.length === 0)
  )
    warnings.add("The notebook has not been run, so it has no outputs. Add --run.");

  const text =
    options.format === "html"
      ? (await import("./html.ts")).pageOf(document, pictures)
      : await (
          await import("./markdown.ts")
        ).markdownOf(document, pictures, options.out.replace(/\.\w+$/, "_files"));
  await writeText(options.out, [text], new AbortController().signal);
  return { warnings: [...warnings], replaced };
}
