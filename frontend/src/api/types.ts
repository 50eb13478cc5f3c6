import type { components, operations } from "./schema";

type Schemas = components["schemas"];

export type Block = Schemas["BlockView"];
export type CallPair = Schemas["CallPair"];
export type CaseChange = Schemas["CaseChange"];
export type CaseResult = Schemas["CaseResult"];
export type Cause = Schemas["Cause"];
export type Cell = Schemas["Cell"];
export type Column = Schemas["Column"];
export type DeviceReplay = Schemas["DeviceReplay"];
export type Diff = Schemas["StoredDiff"];
export type Evidence = Schemas["Evidence"];
export type Figure = Schemas["Chart"];
export type Flame = Schemas["Flame"];
export type Host = Schemas["Host"];
export type Job = Schemas["Job"];
export type JobLog = Schemas["JobLog"];
export type JobRequest = Schemas["JobRequest"];
export type Lifetimes = Schemas["Lifetimes"];
export type NodeDetails = Schemas["NodeDetails"];
export type Op = Schemas["Op"];
export type OpTest = Schemas["OpTest"];
export type OpTestRequest = Schemas["OpTestRequest"];
export type OutputAccuracy = Schemas["OutputAccuracy"];
export type Prediction = Schemas["Prediction"];
export type Run = Schemas["Run"];
export type RunLabels = Schemas["RunLabels"];
export type Segment = Schemas["SegmentView"];
export type Session = Schemas["Session"];
export type Snapshot = Schemas["Snapshot"];
export type SnapshotLabels = Schemas["SnapshotLabels"];
export type StartedTests = Schemas["StartedTests"];
export type StepUse = Schemas["StepUse"];
export type StoredCase = Schemas["StoredCase"];
export type Suite = Schemas["Suite"];
export type SuiteOptions = Schemas["SuiteOptions"];
export type Summary = Schemas["Summary"];
export type Token = Schemas["Token"];
export type TreeRow = Schemas["TreeRow"];
export type WhatIf = Schemas["WhatIf"];
export type WhatIfRequest = Schemas["WhatIfRequest"];
export type Worker = Schemas["Worker"];

export type CaseStatus = CaseResult["status"];
export type Unit = Column["unit"];
export type Role = Token["role"];
export type RowStatus = TreeRow["status"];
export type Side = "base" | "candidate";
export type Order = "asc" | "desc";
export type QueryOf<Name extends keyof operations> = NonNullable<
  operations[Name]["parameters"]["query"]
>;
