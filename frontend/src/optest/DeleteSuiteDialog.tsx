import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { CATALOGUE } from "../api/runs";
import { deleteSuite } from "../api/suites";
import type { Suite } from "../api/types";
import { rich, t } from "../i18n";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/states";

export function DeleteSuiteDialog({ suite, onClose }: { suite: Suite; onClose: () => void }) {
  const navigate = useNavigate();
  const client = useQueryClient();
  const removal = useMutation({
    mutationFn: () => deleteSuite(suite.id),
    // A remembered list would still show the suite, and ask for its job.
    onSuccess: async () => {
      client.removeQueries({ queryKey: [CATALOGUE, "suites"] });
      await navigate("/suites", { replace: true });
    },
  });
  return (
    <Dialog title={t("Delete this suite?")} onClose={onClose}>
      <p>
        {rich("{name}, its results and its stored data will be removed for good.", {
          name: <strong>{suite.name}</strong>,
        })}
      </p>
      <Failure error={removal.error} />
      <footer>
        <button onClick={onClose}>{t("Cancel")}</button>
        <button className="danger" disabled={removal.isPending} onClick={() => removal.mutate()}>
          {t("Delete suite")}
        </button>
      </footer>
    </Dialog>
  );
}
