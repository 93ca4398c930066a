import { inspect } from "node:util";
import { ellipsize } from "../display/format.ts";
import type { Kind } from "./venue.ts";

export interface Recipe<Definition = unknown> {
  kind: Kind<Definition>;
  definition: Definition;
  /** For when the user gives it none. */
  name: string;
  /** Subjects of one kind with the same place share a venue. Without one, it has its own. */
  place?: string;
}

const recipes = new WeakMap<object, Recipe>();

/** Something that `bench` can time, other than a plain function: see `bench.python`, `bench.cpp`, `bench.command` and `kernel.call`. */
export class Subject {
  /** Stops TypeScript from taking any object for a subject. */
  declare private readonly isSubject: true;

  [inspect.custom](): string {
    return `Subject: ${recipes.get(this)?.name}. Time it with bench.time or bench.compare.`;
  }
}

export function makeSubject<Definition>(
  recipe: Recipe<Definition>,
  subject = new Subject(),
): Subject {
  const name = ellipsize(recipe.name.trim().replace(/\s+/g, " "), 60);
  recipes.set(subject, { ...recipe, name });
  return subject;
}

export const recipeOf = (value: unknown): Recipe | undefined => recipes.get(value as object);
