import { createAzureWorld } from '../../support/forges/azure.ts';
import { coreScenarios } from './core.ts';
import { commitsOn, landingOn, steeringOn, workflowsOn } from './every-forge.ts';

const stage = { name: 'azure', createWorld: createAzureWorld } as const;

coreScenarios(stage);
landingOn(stage);
workflowsOn(stage);
commitsOn(stage);
steeringOn(stage);
