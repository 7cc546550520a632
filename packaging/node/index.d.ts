/** Options of a `hubdeck` command, in camel case. A list repeats the option. */
export type Options = Record<string, string | number | boolean | string[] | undefined>;

export interface SandboxOptions extends Options {
  brokers?: number;
  /** The path of a topics file. */
  topics?: string;
  /** The path of a case. */
  case?: string;
  /** Broker configs, each as KEY=VALUE. */
  set?: string[];
}

export interface Fault extends Options {
  latency?: string;
  error?: string;
  disconnect?: boolean;
  loseReply?: boolean;
  rebalance?: boolean;
  request?: string;
  topic?: string;
  client?: string;
  count?: number;
}

export interface Sandbox {
  readonly bootstrap: string;
  readonly schemaRegistryUrl: string;
  /** Runs any `hubdeck` command on this sandbox, answers yes to its questions, and returns its output. */
  run(words: string[], input?: string): Promise<string>;
  addFault(fault: Fault): Promise<void>;
  clearFaults(): Promise<void>;
  stopBroker(id: number): Promise<void>;
  startBroker(id: number): Promise<void>;
  /** Resolves when the group has committed everything in its topics. The default timeout is "30s". */
  waitForGroup(group: string, timeout?: string): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a broker and a schema registry on free ports, with temporary data. */
export function startSandbox(options?: SandboxOptions): Promise<Sandbox>;

/** The path of the `hubdeck` program. */
export function binary(): string;
