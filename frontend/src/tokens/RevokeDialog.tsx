import { revokeToken } from "../api/auth";
import type { Token } from "../api/types";
import { useChange } from "../api/useChange";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/states";

export function RevokeDialog({ token, onClose }: { token: Token; onClose: () => void }) {
  const revoke = useChange(() => revokeToken(token.id));
  return (
    <Dialog title="Revoke this token?" onClose={onClose}>
      <p>
        <strong>{token.name}</strong> will stop working for good, and whoever signed in with it is
        signed out.
      </p>
      <Failure error={revoke.error} />
      <footer>
        <button onClick={onClose}>Cancel</button>
        <button
          className="danger"
          disabled={revoke.isPending}
          onClick={() => revoke.mutate(undefined, { onSuccess: onClose })}
        >
          Revoke token
        </button>
      </footer>
    </Dialog>
  );
}
