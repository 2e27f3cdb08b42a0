// What this browser remembers of how its user likes the designer. None of it is in the flow.

const PREFIX = "cteflow-nb:1:";

export function recall<T>(name: string, usual: T): T {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name) ?? "null") ?? usual;
  } catch {
    return usual; // a sandboxed frame has no storage
  }
}

export function remember(name: string, value: unknown): void {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {}
}
