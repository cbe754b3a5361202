const KiB = 1024;
const MiB = 1024 * KiB;

export const LIMITS = {
  messageBytes: 4 * MiB,
  messageDepth: 32,
  callsPerMessage: 10_000,
  rowsPerCall: 20_000,
  waitingRows: 10_000,
  metaBytes: 4 * KiB,
  connections: 256,
  unsentBytes: 8 * MiB,
  gateLogBytes: 256 * MiB,
  excerptBytes: 16 * KiB,
  excerptLines: 150,
  idsPerEvent: 200,
  workerBodyBytes: 2 * MiB,
  workerCalls: 8,
  gates: 256,
  resolveRules: 64,
  resolverMs: 10 * 60_000,
  dependencies: 32,
  commandsPerComment: 5,
  refusalsPerHour: 5,
  titleChars: 400,
  descriptionChars: 16_000,
} as const;
