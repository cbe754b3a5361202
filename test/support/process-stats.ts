import { readFileSync } from 'node:fs';

export function megabytes(pid: number | undefined, field: 'VmRSS' | 'VmHWM') {
  const kib = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  return Math.round((Number(kib) * 1024) / 1e6);
}
