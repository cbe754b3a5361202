import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** Draws evenly between two numbers. */
export type Random = (from?: number, to?: number) => number;

export function random(seed: number): Random {
  const generator = xoroshiro128plus(seed);
  // Neighbouring seeds start out alike.
  generator.jump();
  return (from = 0, to = 1) => from + (to - from) * uniformFloat64(generator);
}

/** The time to the next event of a Poisson process of rate 1. */
export const gap = (draw: Random) => -Math.log(1 - draw());
