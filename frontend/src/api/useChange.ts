import { useMutation, useQueryClient } from "@tanstack/react-query";
import { CATALOGUE } from "./runs";

/** A change to runs, projects, jobs or tokens, after which whatever shows them is fetched again. */
export function useChange<Input = void>(change: (input: Input) => Promise<unknown>) {
  const client = useQueryClient();
  return useMutation({
    mutationFn: change,
    onSuccess: () => client.invalidateQueries({ queryKey: [CATALOGUE] }),
  });
}
