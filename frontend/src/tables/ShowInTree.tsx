import { useQueryClient } from "@tanstack/react-query";
import { type Subject, treeSearchQuery } from "../api/views";
import { t } from "../i18n";
import { useUrl } from "../lib/url";
import { inView, selecting } from "../selection/address";
import { LONGEST_SEARCH } from "../ui/fields";
import { IconButton } from "../ui/Icon";

/** Selects the name's weightiest row of the tree. The search that it leaves leads to the others. */
export function ShowInTree({ subject, name }: { subject: Subject; name: string }) {
  const client = useQueryClient();
  const url = useUrl();
  async function show() {
    const [search, askedAt] = [name.slice(0, LONGEST_SEARCH).trim(), location.href];
    const query = treeSearchQuery(subject, search);
    await client.prefetchQuery(query); // The tree shows its error.
    if (location.href !== askedAt) return;
    const rows = client.getQueryData(query.queryKey)?.items ?? [];
    const row = rows.find((match) => match.name === name) ?? rows[0];
    url.push(inView("tree", { ...selecting(row?.id ?? null), search }));
  }
  return <IconButton icon="tree" label={t("Find it in the tree")} onClick={() => void show()} />;
}
