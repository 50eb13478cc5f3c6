import { revokeToken } from "../api/auth";
import type { Token } from "../api/types";
import { useChange } from "../api/useChange";
import { rich, t } from "../i18n";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/states";

export function RevokeDialog({ token, onClose }: { token: Token; onClose: () => void }) {
  const revoke = useChange(() => revokeToken(token.id));
  return (
    <Dialog title={t("Revoke this token?")} onClose={onClose}>
      <p>
        {rich("{name} will stop working for good, and whoever signed in with it is signed out.", {
          name: <strong>{token.name}</strong>,
        })}
      </p>
      <Failure error={revoke.error} />
      <footer>
        <button onClick={onClose}>{t("Cancel")}</button>
        <button
          className="danger"
          disabled={revoke.isPending}
          onClick={() => revoke.mutate(undefined, { onSuccess: onClose })}
        >
          {t("Revoke token")}
        </button>
      </footer>
    </Dialog>
  );
}
