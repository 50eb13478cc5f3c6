import type { CallPair } from "../api/types";
import { useUrl } from "../lib/url";

const entriesOf = (params: URLSearchParams) => params.get("open")?.split(".") ?? [];

/** Whether a row is open. The address lists the rows that are not as `usually`: `12_14.40_`. */
export function useOpen({ base, candidate }: CallPair, usually: boolean) {
  const url = useUrl();
  const entry = `${base?.id ?? ""}_${candidate?.id ?? ""}`;
  function setOpen(open: boolean) {
    // Reads the live address, because several rows may open at once.
    const entries = new Set(entriesOf(new URLSearchParams(location.search)));
    if (entries.has(entry) === (open !== usually)) return;
    if (!entries.delete(entry)) entries.add(entry);
    url.replace({ open: [...entries].join(".") });
  }
  return [entriesOf(url.params).includes(entry) !== usually, setOpen] as const;
}
