import { useState } from "react";
import { SIDES } from "../lib/terms";

/** The ticked rows of a list: the base, then the candidate. A third tick replaces the candidate. */
export function useTickedPair<Item extends { id: number }>() {
  const [ticked, setTicked] = useState<Item[]>([]);
  function rowOf(item: Item) {
    const place = ticked.findIndex(({ id }) => id === item.id);
    return {
      side: SIDES[place],
      onTick: () =>
        setTicked(place < 0 ? [...ticked.slice(0, 1), item] : ticked.toSpliced(place, 1)),
    };
  }
  return { ticked, setTicked, rowOf };
}
