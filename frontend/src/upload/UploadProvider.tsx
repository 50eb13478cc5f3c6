import { type ReactNode, useState } from "react";
import { useMatch } from "react-router";
import { useAccess } from "../auth/session";
import { Dialog } from "../ui/Dialog";
import { UploadContext } from "./context";
import { DropOverlay } from "./DropOverlay";
import { type ChosenFile, droppedFiles } from "./files";
import { planUploads } from "./plan";
import { UploadTray } from "./UploadTray";
import { useUploads } from "./useUploads";

/** Takes files from anywhere in the dashboard. On a project's page they join that project. */
export function UploadProvider({ children }: { children: ReactNode }) {
  const { uploads, send, dismiss, refuse } = useUploads();
  const { canWrite } = useAccess();
  const [undecided, setUndecided] = useState<ChosenFile[][] | null>(null);
  const project = useMatch("/projects/:name")?.params.name;

  function start(runs: ChosenFile[][]) {
    setUndecided(null);
    for (const files of runs) send(files, project);
  }

  function take(files: ChosenFile[]) {
    const { runs, maybeRanks } = planUploads(files);
    if (!canWrite) refuse("Your token can only read. To upload, sign in with a write token.");
    else if (!runs.length)
      refuse(
        "No profile was among the files. For Ascend, upload the folder that holds ASCEND_PROFILER_OUTPUT.",
      );
    else if (maybeRanks) setUndecided(runs);
    else start(runs);
  }

  const forgetRun = (id: number) => dismiss(uploads.filter(({ runId }) => runId === id));

  return (
    <UploadContext value={{ upload: take, forgetRun }}>
      {children}
      <DropOverlay
        onDrop={(transfer) =>
          void droppedFiles(transfer).then(take, (error: Error) => refuse(error.message))
        }
      />
      <UploadTray uploads={uploads} onDismiss={dismiss} />
      {undecided && (
        <Dialog title="One run, or several?" onClose={() => setUndecided(null)}>
          <p>These {undecided.length} profiles are named like the ranks of one distributed run.</p>
          <footer>
            <button onClick={() => start(undecided)}>Separate runs</button>
            <button className="primary" onClick={() => start([undecided.flat()])}>
              Ranks of one run
            </button>
          </footer>
        </Dialog>
      )}
    </UploadContext>
  );
}
