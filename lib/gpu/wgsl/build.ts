/** From WGSL to a kernel whose arguments are its bindings in order, with uniforms spread into numbers. */
import type { ArrayInfo, StructInfo, TemplateInfo, TypeInfo, VariableInfo } from "wgsl_reflect";
import { compileError, refusal } from "../diagnostics.ts";
import type { ElementType } from "../elements.ts";
import type { Turn } from "../turn.ts";
import type { Binding } from "../process/protocol.ts";
import { digestOf, type Definition, type Parameter, type Program } from "../program.ts";

/** The package's main file exports nothing under Node. */
const REFLECTION = "wgsl_reflect/wgsl_reflect.module.js";

const SCALARS: Record<string, ElementType> = {
  f32: "float32",
  f16: "float16",
  i32: "int32",
  u32: "uint32",
};
const SUFFIXES: Record<string, string> = { f: "f32", h: "f16", i: "i32", u: "u32" };

/** Every line stays where it is, since declarations may come in any order. */
function withDefines({ source, defines }: Definition): string {
  return Object.entries(defines).reduce((text, [name, value]) => {
    const declared = new RegExp(
      `^([ \\t]*)(?:@id\\(\\d+\\)[ \\t]*)?(?:const|override)[ \\t]+${name}\\b([ \\t]*:[ \\t]*\\w+)?[^;\\n]*;`,
      "m",
    );
    if (!declared.test(text)) return `${text}\nconst ${name} = ${value};`;
    return text.replace(
      declared,
      (_, indent: string, type: string = "") => `${indent}const ${name}${type} = ${value};`,
    );
  }, source);
}

/** The one scalar that a type is made of, unless it has a structure in it. */
function scalarOf(type: TypeInfo): ElementType[] {
  const inner = (type as ArrayInfo | TemplateInfo).format;
  if (inner) return scalarOf(inner);
  const scalar =
    SCALARS[SUFFIXES[/^(?:vec\d|mat\dx\d)([fhiu])$/.exec(type.name)?.[1] ?? ""] ?? type.name];
  return scalar ? [scalar] : [];
}

function parametersFor(variable: VariableInfo, isUniform: boolean): [Parameter, Binding][] {
  const { name, type, group, binding, size, access } = variable;
  if (!isUniform || type.isArray) {
    const isWritable = access === "read_write";
    const usage = isUniform ? "uniform" : isWritable ? "storage" : "read-only-storage";
    const parameter = {
      name,
      type: type.getTypeName().replace(/, 0>$/, ">"),
      elements: scalarOf(type),
      isWritable,
      bytes: 0,
    };
    return [
      [
        { ...parameter, kind: "buffer" },
        { group, binding, type: usage },
      ],
    ];
  }
  const members = type.isStruct ? (type as StructInfo).members : [{ name, type, offset: 0, size }];
  return members.map((member) => [
    {
      name: member.name,
      type: member.type.getTypeName(),
      kind: Object.hasOwn(SCALARS, member.type.name) ? "number" : "bytes",
      elements: scalarOf(member.type),
      isWritable: false,
      bytes: member.size,
    },
    { group, binding, type: "uniform", offset: member.offset, size },
  ]);
}

export async function buildWgsl(definition: Definition, turn: Turn): Promise<Program> {
  const { name } = definition;
  const code = withDefines(definition);
  const diagnostics = await turn.ask("diagnose", code);
  const errors = diagnostics.filter(({ isError }) => isError);
  if (errors.length > 0) throw compileError({ ...definition, source: code }, errors);
  const { WgslReflect, ResourceType } = (await import(REFLECTION)) as typeof import("wgsl_reflect");
  let module: InstanceType<typeof WgslReflect>;
  try {
    module = new WgslReflect(code);
  } catch (error) {
    throw refusal(definition, `Its bindings could not be read: ${(error as Error).message}`);
  }
  const entries = module.entry.compute;
  // A cell with one entry point may call it main.
  const entry =
    entries.find((one) => one.name === name) ??
    (entries.length === 1 && entries[0].name === "main" ? entries[0] : null);
  if (!entry) {
    const others = entries.map((one) => one.name).join(", ") || "none";
    throw refusal(definition, `The source has no @compute function ${name}. It has: ${others}.`);
  }
  const buffers = [...module.uniforms, ...module.storage].filter(
    ({ resourceType }) =>
      resourceType === ResourceType.Uniform || resourceType === ResourceType.Storage,
  );
  if (entry.resources.some((used) => !buffers.includes(used)))
    throw refusal(definition, "It uses a texture or a sampler, and only buffers can be bound.");
  const both = (entries.length === 1 ? buffers : [...new Set(entry.resources)])
    .sort((a, b) => a.group - b.group || a.binding - b.binding)
    .flatMap((variable) => parametersFor(variable, variable.resourceType === ResourceType.Uniform));
  return {
    image: {
      key: digestOf(entry.name, code),
      name,
      symbol: entry.name,
      code,
      constants: {},
      bindings: both.map(([, binding]) => binding),
    },
    parameters: both.map(([parameter]) => parameter),
    warnings: diagnostics,
    block: entry.workgroupSize?.every(Number.isInteger) ? entry.workgroupSize : undefined,
  };
}
