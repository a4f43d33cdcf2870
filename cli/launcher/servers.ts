export interface LaunchOptions {
  /** Holds data, credentials, ports and logs. The same directory again gives the same servers. */
  directory: string;
  /** Use throwaway containers, which keep no data, if a server is not on the machine and Docker answers. */
  allowContainers?: boolean;
  /** Told what is about to be installed or started. */
  report?: (line: string) => void;
  /** More than one makes a cluster. */
  rabbitmqNodes?: number;
  /** Pass over any RabbitMQ that is on the machine, and use conda-forge's. */
  rabbitmqFromConda?: boolean;
  /** Interrupts start-up, stopping what has started. It has no effect once the servers are ready. */
  signal?: AbortSignal;
}

/** Each call acts on the whole server, child processes included, and does nothing if already so. */
export interface ServerProcess {
  /** Resolves when the server accepts connections, at the same address as before. */
  start(): Promise<void>;
  /** Shuts down in good order, even if frozen. */
  stop(): Promise<void>;
  /** SIGKILL. Resolves when every process is gone. */
  kill(): Promise<void>;
  /** SIGSTOP. */
  freeze(): Promise<void>;
  /** SIGCONT. */
  thaw(): Promise<void>;
}

export interface RabbitNode extends ServerProcess {
  readonly amqpUrl: string;
  /** Runs rabbitmqctl against this node. Resolves to its output, and rejects if it fails. */
  control(...args: string[]): Promise<string>;
}

export interface Servers {
  /** Comma-separated when there are several nodes. */
  readonly amqpUrl: string;
  /** Logs in as a superuser. */
  readonly databaseUrl: string;
  readonly postgres: ServerProcess;
  readonly rabbitmq: RabbitNode[];
  /** Stops everything and frees the directory. May be called twice. */
  stop(): Promise<void>;
}
