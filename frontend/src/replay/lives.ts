/** A block's life, in words. */
import type { Block } from "../api/types";
import { plural } from "../lib/format";
import { eventName } from "./terms";

export const lifeOf = ({ born, died }: Block) =>
  `from ${born === null ? "before the history" : eventName(born)}${died === null ? ", never freed" : ` to ${eventName(died)}`}`;

/** Undefined when the block is not alive at that event. */
export function ageOf({ born, died }: Block, event: number): string | undefined {
  if (died !== null && died <= event) return undefined;
  if (born === null) return "older than the history";
  return born > event ? undefined : plural(event - born, "event");
}

export const isSameBlock = (a: Block, b: Block | undefined) =>
  a.address === b?.address && a.born === b.born;
