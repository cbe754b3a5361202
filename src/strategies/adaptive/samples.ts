import type { RowId } from '../../domain/ids.ts';
import type { Branch, DecisionDiagram } from './inference.ts';
import type { Posterior } from './posterior.ts';

export const SAMPLE_COUNT = 256;

/**
 * Monte Carlo samples of the posterior. Each sample, known by its index, marks every row as good or bad. The same
 * facts always give the same samples.
 */
export interface Samples {
  readonly posterior: Posterior;
  /** The samples in which this row is bad. */
  readonly badIn: (row: RowId) => readonly number[];
  /** The samples in which a run flakes. `key` tells runs apart. */
  readonly flakyIn: (key: number) => readonly number[];
  /** The rows on which this row's chance of being bad depends, if there are any. */
  readonly diagramOf: (row: RowId) => DecisionDiagram | undefined;
  /** A red run is expected to name the failures of each culprit. */
  readonly namesTell: boolean;
}

export function drawSamples(posterior: Posterior, namesTell: boolean): Samples {
  const diagramOf = new Map(
    posterior.diagrams.flatMap((diagram) => diagram.rows.map((row) => [row, diagram])),
  );
  const drawn = new Map<RowId, readonly number[]>();
  return {
    posterior,
    badIn(row) {
      if (!drawn.has(row)) {
        const diagram = diagramOf.get(row);
        if (diagram) drawCorrelated(diagram, drawn);
        else drawn.set(row, drawIndependent(row, posterior.risk(row)));
      }
      return drawn.get(row) ?? [];
    },
    flakyIn: (key) => drawIndependent(~key, posterior.rates.flake.any),
    diagramOf: (row) => diagramOf.get(row),
    namesTell,
  };
}

/** Picks a fixed share of the samples, `chance`. That has far less variance than a random draw for each sample. */
function drawIndependent(seed: number, chance: number): number[] {
  const permute = permutation(seed);
  const count = Math.min(SAMPLE_COUNT, Math.floor(chance * SAMPLE_COUNT + randomFraction(seed)));
  const samples = [];
  for (let index = 0; index < count; index++) samples.push(permute(index));
  return samples;
}

function drawCorrelated({ rows, root }: DecisionDiagram, drawn: Map<RowId, readonly number[]>): void {
  const permute = permutation(rows[0] ?? 0);
  let samplesByBranch = new Map([[root, Array.from({ length: SAMPLE_COUNT }, (_, index) => permute(index))]]);
  for (const row of rows) {
    const bad: number[] = [];
    const next = new Map<Branch, number[]>();
    let carry = randomFraction(row);
    for (const [{ chance, ifBad, ifGood }, samples] of samplesByBranch) {
      const [toBad, toGood] = [samplesAt(next, ifBad), samplesAt(next, ifGood)];
      // Systematic sampling: the row is bad in evenly spaced samples, so their share on this branch is `chance`.
      for (const sample of samples) {
        carry += chance;
        if (carry >= 1) {
          carry -= 1;
          bad.push(sample);
          toBad.push(sample);
        } else toGood.push(sample);
      }
    }
    drawn.set(row, bad);
    samplesByBranch = next;
  }
}

function samplesAt(samplesByBranch: Map<Branch, number[]>, branch: Branch | undefined): number[] {
  if (!branch) return [];
  const samples = samplesByBranch.get(branch) ?? [];
  samplesByBranch.set(branch, samples);
  return samples;
}

/** A seeded shuffle of the sample indexes. Every step is one-to-one, because their count is a power of two. */
function permutation(seed: number): (index: number) => number {
  const key = hash(seed);
  return (index) => {
    let sample = index;
    for (let shift = 0; shift < 24; shift += 8) {
      sample = ((sample + (key >>> shift)) * 109) & (SAMPLE_COUNT - 1);
      sample ^= sample >>> 4;
    }
    return sample;
  };
}

function randomFraction(seed: number): number {
  return hash(hash(seed)) / 2 ** 32;
}

function hash(seed: number): number {
  const once = Math.imul(seed ^ (seed >>> 16) ^ 0x9e3779b9, 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}
