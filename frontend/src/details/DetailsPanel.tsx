import type { ReactNode } from "react";
import { IconButton } from "../ui/Icon";

interface DetailsPanelProps {
  name: string | undefined;
  path?: ReactNode;
  onClose: () => void;
  children: ReactNode;
}

export function DetailsPanel({ name = "", path, onClose, children }: DetailsPanelProps) {
  return (
    <aside className="details" aria-label="Details">
      <header className="row">
        {path}
        <h2 className="ellipsis" title={name}>
          {name || "Details"}
        </h2>
        {/* Browsers offer the clipboard only on HTTPS and on localhost. */}
        {name && isSecureContext && (
          <IconButton
            icon="copy"
            label="Copy the name"
            onClick={() => void navigator.clipboard.writeText(name)}
          />
        )}
        <span className="grow" />
        <IconButton icon="close" label="Close the details" onClick={onClose} />
      </header>
      <div className="details-body">{children}</div>
    </aside>
  );
}
