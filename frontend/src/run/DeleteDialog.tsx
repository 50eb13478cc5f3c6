import { useMutation, useQueryClient } from "@tanstack/react-query";
import { use } from "react";
import { useNavigate } from "react-router";
import { deleteRun } from "../api/runs";
import type { Run } from "../api/types";
import { rich, t } from "../i18n";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/states";
import { UploadContext } from "../upload/context";

export function DeleteDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  const navigate = useNavigate();
  const client = useQueryClient();
  const { forgetRun } = use(UploadContext);
  const removal = useMutation({
    mutationFn: () => deleteRun(run.id),
    // The run's page must not ask for it again, so the next page does the refetching.
    onSuccess: async () => {
      forgetRun(run.id);
      await client.invalidateQueries({ refetchType: "none" });
      await navigate("/", { replace: true });
    },
  });
  return (
    <Dialog title={t("Delete this run?")} onClose={onClose}>
      <p>
        {rich(
          "{name} and its uploaded file will be removed for good. Links to its comparisons will stop working.",
          { name: <strong>{run.name}</strong> },
        )}
      </p>
      <Failure error={removal.error} />
      <footer>
        <button onClick={onClose}>{t("Cancel")}</button>
        <button className="danger" disabled={removal.isPending} onClick={() => removal.mutate()}>
          {t("Delete run")}
        </button>
      </footer>
    </Dialog>
  );
}
