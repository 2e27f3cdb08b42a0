// What JupyterLab and Notebook can tell us beyond the widget protocol. Another host has none of it.

import type { AnyModel } from "@anywidget/types";
import { uniqueId } from "./dom";
import { recall, remember } from "./preferences";
import type { Person } from "./types";

export type Health = "well" | "offline" | "gone";

interface Signal {
  connect(slot: () => void): void;
  disconnect(slot: () => void): void;
}

interface KernelConnection {
  status: string;
  connectionStatus: string;
  isDisposed: boolean;
  statusChanged: Signal;
  connectionStatusChanged: Signal;
  disposed: Signal;
  serverSettings: { baseUrl: string; token: string };
}

function kernelOf(model: AnyModel): Partial<KernelConnection> {
  return (model.widget_manager as { kernel?: KernelConnection | null } | undefined)?.kernel ?? {};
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
      const answer = await fetch(`${settings.baseUrl}api/me`, { headers, signal: AbortSignal.timeout(2000) });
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
