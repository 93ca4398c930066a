/** A thread that ends its process once the parent has gone. The main thread may be waiting for an endless kernel. */
import { workerData } from "node:worker_threads";

setInterval(() => process.ppid !== workerData && process.kill(process.pid, "SIGKILL"), 500);
