/** Questions to V8's inspector about this thread's own objects. It answers before `post` returns. */
import { Session, type Runtime } from "node:inspector";

const KEY = "tracebook.handOver";

export class Inspector {
  readonly #session = new Session();
  readonly #box: { value?: unknown } = {};
  #boxId = "";

  /** Objects that the inspector has seen stay alive until `work` returns. */
  static use<T>(work: (inspector: Inspector) => T): T {
    const inspector = new Inspector();
    const globals = globalThis as Record<symbol, unknown>;
    inspector.#session.connect();
    globals[Symbol.for(KEY)] = inspector.#box;
    try {
      const expression = `globalThis[Symbol.for("${KEY}")]`;
      inspector.#boxId = inspector.ask<Runtime.EvaluateReturnType>("Runtime.evaluate", {
        expression,
      }).result.objectId!;
      return work(inspector);
    } finally {
      delete globals[Symbol.for(KEY)];
      inspector.#session.disconnect();
    }
  }

  ask<T>(method: string, parameters: object): T {
    let answer: [Error | null, unknown] | undefined;
    this.#session.post(method, parameters, (error, result) => (answer = [error, result]));
    if (!answer || answer[0]) throw answer?.[0] ?? new Error(`${method} did not answer`);
    return answer[1] as T;
  }

  #onBox(functionDeclaration: string, ...args: Runtime.CallArgument[]): Runtime.RemoteObject {
    const call = { objectId: this.#boxId, functionDeclaration, arguments: args };
    return this.ask<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", call).result;
  }

  idOf(object: object): string {
    this.#box.value = object;
    return this.#onBox("function () { return this.value; }").objectId!;
  }

  valueOf({ objectId, value, unserializableValue }: Runtime.RemoteObject): unknown {
    const argument = objectId ? { objectId } : { value: value as unknown, unserializableValue };
    this.#onBox("function (value) { this.value = value; }", argument);
    return this.#box.value;
  }

  propertiesOf(objectId: string): Runtime.GetPropertiesReturnType {
    return this.ask("Runtime.getProperties", { objectId, ownProperties: true });
  }
}
