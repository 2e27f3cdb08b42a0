import type { Key } from "../selection";
import type { Card, Container } from "../types";
import type { Ordering } from "./types";

/** The members of each disabled execution container and all that comes after it, each with the cause, as in `graph/order.py`. */
export function sealedOff(
  cards: Map<string, Card>,
  containers: Map<string, Container>,
  orderings: Map<string, Ordering>,
): Map<string, string> {
  const found = new Map<string, string>();
  const off = [...containers.values()].filter(({ execution, disabled }) => execution && disabled);
  if (!off.length) return found;
  const unit = (key: Key): Key => {
    const home = key[0] === "n" ? containers.get(cards.get(key.slice(2))?.container ?? "") : undefined;
    return home?.execution ? `c:${home.id}` : key;
  };
  const followers = new Map<Key, Key[]>();
  const join = (first: Key, later: Key) =>
    followers.get(unit(first))?.push(unit(later)) ?? followers.set(unit(first), [unit(later)]);
  for (const { id, sources } of cards.values()) for (const source of sources) join(`n:${source}`, `n:${id}`);
  for (const { first, later } of orderings.values()) join(first, later);
  const causes = new Map<Key, string>();
  for (const { id, container } of cards.values()) {
    if (off.some((one) => one.id === container) && !causes.has(`c:${container}`)) causes.set(`c:${container}`, id);
  }
  // A Map's iterator goes on to what is added meanwhile.
  for (const [key, cause] of causes)
    for (const later of followers.get(key) ?? []) if (!causes.has(later)) causes.set(later, cause);
  for (const { id } of cards.values()) {
    const cause = causes.get(unit(`n:${id}`));
    if (cause !== undefined) found.set(id, cause);
  }
  return found;
}
