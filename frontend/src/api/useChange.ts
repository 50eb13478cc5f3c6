import { useMutation, useQueryClient } from "@tanstack/react-query";
import { CATALOGUE } from "./runs";

/** A change to runs, snapshots, projects, jobs or tokens, which refetches whatever shows them. */
export function useChange<Input = void, Result = unknown>(
  change: (input: Input) => Promise<Result>,
) {
  const client = useQueryClient();
  return useMutation({
    mutationFn: change,
    onSuccess: () => client.invalidateQueries({ queryKey: [CATALOGUE] }),
  });
}
