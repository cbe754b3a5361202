import { useGitea } from '../../support/forges/gitea.ts';
import { commitsOn } from './every-forge.ts';

commitsOn({ name: 'gitea', createWorld: useGitea() });
