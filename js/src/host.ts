// What JupyterLab and Notebook can tell us beyond the widget protocol. Another host has none of it.

import type { AnyModel } from "@anywidget/types";
import { uniqueId } from "./dom";
import { recall, remember } from "./preferences";
import type { Person } from "./types";

export type Health = "well" | "offline" | "gone";

interface Signal<News = unknown> {
  connect(slot: (sender: unknown, news: News) => void): void;
  disconnect(slot: (sender: unknown, news: News) => void): void;
}

interface Traffic {
  direction: "send" | "recv";
  msg: { content: { comm_id?: string; data?: { method?: string; content?: object } }; buffers?: DataView[] };
}

interface KernelConnection {
  status: string;
  connectionStatus: string;
  isDisposed: boolean;
  statusChanged: Signal;
  connectionStatusChanged: Signal;
  disposed: Signal;
  anyMessage: Signal<Traffic>;
  serverSettings: { baseUrl: string; token: string };
}

function kernelOf(model: AnyModel): Partial<KernelConnection> {
  return (model.widget_manager as { kernel?: KernelConnection | null } | undefined)?.kernel ?? {};
}

/**
 * Hear each message of the widget once, until the returned function is called. anywidget passes on none if its own
 * start has taken over 2 s, as it does in a busy page, so they are also taken from the kernel's connection.
 */
export function hear<T extends object>(model: AnyModel, take: (message: T, buffers: DataView[]) => void): () => void {
  const [{ anyMessage }, heard] = [kernelOf(model), new WeakSet<T>()];
  const once = (message: T, buffers: DataView[]) => {
    if (heard.has(message)) return;
    heard.add(message);
    take(message, buffers);
  };
  const overhear = (_: unknown, { direction, msg: { content, buffers } }: Traffic) => {
    if (direction === "recv" && content.comm_id === model.get("_line") && content.data?.method === "custom")
      once(content.data.content as T, buffers ?? []);
  };
  model.on("msg:custom", once);
  anyMessage?.connect(overhear);
  return () => {
    model.off("msg:custom", once);
    anyMessage?.disconnect(overhear);
  };
}

export function watchHealth(model: AnyModel, changed: (health: Health) => void, signal: AbortSignal): void {
  const kernel = kernelOf(model);
  let health: Health = "well";
  const look = () => {
    const gone = health === "gone" || kernel.isDisposed || /starting|dead|terminating/.test(kernel.status ?? "");
    const now = gone ? "gone" : kernel.connectionStatus === "connected" ? "well" : "offline";
    if (now === health) return;
    health = now;
    changed(health);
  };
  for (const source of [kernel.statusChanged, kernel.connectionStatusChanged, kernel.disposed]) {
    source?.connect(look);
    signal.addEventListener("abort", () => source?.disconnect(look));
  }
}

/** The user as the notebook's own server knows them; or else a guest, the same in every tab of this browser. */
export async function whoIsThis(model: AnyModel): Promise<Person> {
  const settings = kernelOf(model).serverSettings;
  if (settings) {
    try {
      const headers: HeadersInit = settings.token ? { Authorization: `token ${settings.token}` } : {};
      const answer = await fetch(`${settings.baseUrl}api/me`, { headers, signal: AbortSignal.timeout(20_000) });
      const { username, display_name, initials } = (await answer.json()).identity;
      const name: string = display_name || username;
      const letters = name.split(/[\s._-]+/).map((word) => [...word][0] ?? "");
      return { id: username, name, initials: initials || letters.slice(0, 2).join("").toUpperCase() };
    } catch {}
  }
  const id = recall("guest", uniqueId());
  remember("guest", id);
  return { id, name: "Guest", initials: "G" };
}
