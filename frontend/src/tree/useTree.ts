import { useQueries, useQueryClient } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { type Sorting, type Subject, TREE_ROOT, treePageQuery } from "../api/views";
import { flatten, type Level } from "./lines";
import { firstPath, type Opened, pathTo } from "./opening";

const onlyRoot = (): Opened => new Map([[TREE_ROOT, 1]]);

/** Loads the open part of a tree, and keeps the path to the selected row open. */
export function useTree(subject: Subject, sorting: Sorting, selected: string | undefined) {
  const client = useQueryClient();
  const [opened, setOpened] = useState(onlyRoot);
  const untouched = useRef(true);

  const pathToOpen = useEffectEvent(() => {
    if (selected) return pathTo(client, subject, sorting, selected);
    return untouched.current ? firstPath(client, subject, sorting) : undefined;
  });
  useEffect(() => {
    let wanted = true;
    pathToOpen()
      ?.then((path) => {
        if (!wanted) return;
        untouched.current = false;
        setOpened(
          (before) =>
            new Map([
              ...before,
              ...[...path].filter(([id, pages]) => pages > (before.get(id) ?? 0)),
            ]),
        );
      })
      .catch(() => {}); // The tree and the details panel show the errors of these same queries.
    return () => {
      wanted = false;
    };
  }, [selected, sorting.sort, sorting.order]);

  const pages = [...opened].flatMap(([parent, count]) =>
    Array.from({ length: count }, (_, page) => ({ parent, page })),
  );
  const replies = useQueries({
    queries: pages.map(({ parent, page }) => treePageQuery(subject, sorting, parent, page)),
  });
  const levels = new Map<string, Level>();
  pages.forEach(({ parent }, index) => {
    const level = levels.get(parent) ?? { rows: [] };
    const reply = replies[index]?.data;
    levels.set(
      parent,
      reply ? { rows: [...level.rows, ...reply.items], total: reply.total } : level,
    );
  });

  return {
    lines: flatten(levels, TREE_ROOT),
    error: replies.find(({ error }) => error)?.error ?? null,
    toggle: (id: string) =>
      setOpened((before) => {
        const next = new Map(before);
        return next.delete(id) ? next : next.set(id, 1);
      }),
    showMore: (id: string) =>
      setOpened((before) => new Map(before).set(id, (before.get(id) ?? 0) + 1)),
    collapseAll: () => setOpened(onlyRoot),
  };
}

export type Tree = ReturnType<typeof useTree>;
