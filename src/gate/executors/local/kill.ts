import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { sendSignal } from '../../../system/signals.ts';
import { familyOf, isAlive, listProcesses } from './process-table.ts';

// These waits are for the kernel, so they take real time and not the lane's clock.
const POLL_MS = 10;
const POLLS = 500;

export const MARK = /^MERGE_LANE_MARK_[0-9a-f]{24}$/;

/**
 * The name of a variable that all of a command's processes inherit. Unlike a process id it is known before
 * they start, follows them through `setsid`, and never comes to mean something else.
 */
export function newMark(): string {
  return `MERGE_LANE_MARK_${randomBytes(12).toString('hex')}`;
}

/** Kills a command's processes and waits until they are gone. Returns those that would not die. */
export async function killAll(mark: string, leader: number | null): Promise<number[]> {
  let left: number[] = [];
  for (let poll = 0; poll < POLLS; poll += 1) {
    // Listed before any is killed, since a child whose parent has died can no longer be traced to it.
    const found = new Set([...familyOf(listProcesses(mark), leader), ...left.filter(isAlive)]);
    if (poll === 0 && leader !== null) sendSignal(-leader, 'SIGKILL');
    left = [...found].filter((pid) => sendSignal(pid, 'SIGKILL'));
    if (left.length === 0) break;
    await pause(POLL_MS);
  }
  return left;
}

export async function untilGone(pid: number): Promise<void> {
  for (let poll = 0; poll < POLLS && isAlive(pid); poll += 1) await pause(POLL_MS);
}
