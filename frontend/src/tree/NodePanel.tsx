import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { nodeQuery, type Subject } from "../api/views";
import { DetailsPanel } from "../details/DetailsPanel";
import { EvidenceSides } from "../details/EvidenceSides";
import { onlySide } from "../optest/context";
import { TestOpButton } from "../optest/TestButtons";
import { Loaded } from "../ui/states";

export function NodePanel({
  subject,
  id,
  onSelect,
}: {
  subject: Subject;
  id: string;
  onSelect: (id: string | null) => void;
}) {
  const node = useQuery({ ...nodeQuery(subject, id), placeholderData: keepPreviousData });
  const ancestors = node.data?.path.filter((row) => row.id !== node.data.row.id) ?? [];
  const path = (
    <nav className="crumbs" aria-label="Path">
      {ancestors.map((row) => (
        <button
          key={row.id}
          className="link ellipsis"
          title={row.name}
          onClick={() => onSelect(row.id)}
        >
          {row.name}
        </button>
      ))}
    </nav>
  );
  const shown = node.data?.row;
  const test = shown && (
    <TestOpButton row={{ id: shown.id, name: shown.name, only: onlySide(shown.status) }} />
  );
  return (
    <DetailsPanel name={shown?.name} path={path} actions={test} onClose={() => onSelect(null)}>
      <Loaded query={node}>
        {({ base, candidate }) => (
          <EvidenceSides base={base} candidate={candidate} paired={subject.kind === "comparison"} />
        )}
      </Loaded>
    </DetailsPanel>
  );
}
