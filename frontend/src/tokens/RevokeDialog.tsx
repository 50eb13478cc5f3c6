import { revokeToken } from "../api/auth";
import type { Token } from "../api/types";
import { useChange } from "../api/useChange";
import { rich, t } from "../i18n";
import { ConfirmDialog } from "../ui/ConfirmDialog";

export function RevokeDialog({ token, onClose }: { token: Token; onClose: () => void }) {
  const revoke = useChange(() => revokeToken(token.id));
  return (
    <ConfirmDialog
      title={t("Revoke this token?")}
      label={t("Revoke token")}
      request={revoke}
      onClose={onClose}
    >
      {rich("{name} will stop working for good, and whoever signed in with it is signed out.", {
        name: <strong>{token.name}</strong>,
      })}
    </ConfirmDialog>
  );
}
