import type { AnyModel } from "@anywidget/types";
import { uniqueId } from "./dom";
import { hear } from "./host";
import type { Failure, Update } from "./types";

interface Message {
  request?: string;
  result?: unknown;
  error?: Failure;
  update?: Update;
  download?: string;
}

export const GONE: Failure = { message: "The kernel is gone.", problems: [], cancelled: true };

/** One view's line to the kernel. Every view hears every message, and takes the answers to its own requests. */
export class Kernel {
  onUpdate: (update: Update) => void = () => {};
  private gone = false;
  private readonly view = uniqueId();
  private readonly waiting = new Map<string, { resolve(result: never): void; reject(error: Failure): void }>();
  private readonly downloads = new Map<string, BlobPart[]>();
  private readonly deafen: () => void;

  constructor(private readonly model: AnyModel) {
    this.deafen = hear(model, this.receive);
  }

  request<T = void>(command: string, args: object = {}, content?: ArrayBuffer): Promise<T> {
    const request = uniqueId();
    return new Promise<T>((resolve, reject) => {
      if (this.gone) return reject(GONE);
      this.waiting.set(request, { resolve, reject });
      this.model.send({ request, view: this.view, command, arguments: args }, undefined, content ? [content] : []);
    });
  }

  /** A request whose answer is a file, which comes in chunks before it. */
  async file(command: string, args: object): Promise<BlobPart[]> {
    const [download, parts] = [uniqueId(), []];
    this.downloads.set(download, parts);
    try {
      await this.request(command, { ...args, download });
      return parts;
    } finally {
      this.downloads.delete(download);
    }
  }

  /** A request whose answer and failure are of no interest. */
  tell(command: string, args: object = {}): void {
    this.request(command, args).catch(() => {});
  }

  /** The kernel has lost the flow, so no request will be answered. */
  abandon(): void {
    this.gone = true;
    for (const { reject } of this.waiting.values()) reject(GONE);
    this.waiting.clear();
  }

  close(): void {
    this.tell("leave");
    this.deafen();
  }

  private readonly receive = (message: Message, buffers: DataView[]): void => {
    if (message.update) this.onUpdate(message.update);
    if (message.download) this.downloads.get(message.download)?.push(...(buffers as BlobPart[]));
    const waiter = this.waiting.get(message.request ?? "");
    this.waiting.delete(message.request ?? "");
    if (message.error) waiter?.reject(message.error);
    else waiter?.resolve(message.result as never);
  };
}
