import { describe } from 'vitest';
import { callScenarios } from './calls.ts';
import { commandScenarios } from './comment-commands.ts';
import { dependencyScenarios } from './dependencies.ts';
import { faultScenarios } from './faults.ts';
import { gateScenarios } from './gates.ts';
import { labelScenarios } from './labels.ts';
import { landingScenarios } from './landing.ts';
import { noticeScenarios } from './notices.ts';
import { progressScenarios } from './progress.ts';
import { readinessScenarios } from './readiness.ts';
import { resolveScenarios } from './resolve.ts';
import { serializedScenarios } from './serialized.ts';
import { squashScenarios } from './squash.ts';
import { stackScenarios } from './stacks.ts';
import type { Stage } from './start.ts';
import { trainScenarios } from './trains.ts';

export function landingOn(stage: Stage) {
  describe('landing', () => landingScenarios(stage));
  describe('readiness', () => readinessScenarios(stage));
  describe('faults', () => faultScenarios(stage));
  describe('calls', () => callScenarios(stage));
}

export function workflowsOn(stage: Stage) {
  describe('notices', () => noticeScenarios(stage));
  describe('labels', () => labelScenarios(stage));
  describe('trains', () => trainScenarios(stage));
  describe('gates', () => gateScenarios(stage));
  describe('stacks', () => stackScenarios(stage));
  describe('serialized', () => serializedScenarios(stage));
}

export function steeringOn(stage: Stage) {
  describe('progress', () => progressScenarios(stage));
  describe('commands', () => commandScenarios(stage));
  describe('dependencies', () => dependencyScenarios(stage));
}

export function commitsOn(stage: Stage) {
  describe('squash', () => squashScenarios(stage));
  describe('resolve', () => resolveScenarios(stage));
}
