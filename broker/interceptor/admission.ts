import type { AdmitStep, AdmittedMessage, State } from '../../extensions/step.js';
import { type Batch, headerAt, sliceBatch } from '../../sdk/protocol/batch.js';
import { describeMessage } from '../../sdk/protocol/envelope.js';
import { messageOf } from '../../sdk/protocol/errors.js';
import type { Header } from '../../sdk/protocol/header.js';
import { limits } from '../../sdk/protocol/limits.js';
import type { Outcome } from '../../sdk/protocol/operations.js';
import { toText } from '../../sdk/protocol/text.js';
import { rejection } from '../journal/entry.js';
import type { Precedents } from './precedents.js';
import type { VersionedState } from './state.js';

/** The checks of single messages on one channel that come before moderation. */
export class Admission {
  private readonly steps: AdmitStep[];

  constructor(
    private readonly channel: string,
    allSteps: readonly AdmitStep[],
    private readonly state: VersionedState,
    private readonly attachments: Precedents['attachments'],
  ) {
    this.steps = allSteps.filter((step) => step.appliesTo(channel));
  }

  /** The rejection of a message, if it earns one. */
  check(batch: Batch, index: number): Outcome | undefined {
    return this.checkAttachments(headerAt(batch, index), batch.senderId) ?? this.runSteps(batch, index);
  }

  private checkAttachments({ attachments }: Header, senderId: number): Outcome | undefined {
    const faulty = attachments?.find(({ id, size, sha256 }) => {
      const stored = this.attachments.get(id);
      return stored?.uploaderId !== senderId || stored.size !== size || stored.sha256 !== sha256;
    });
    return (
      faulty &&
      rejection(1, 'attachments', `The attachment ${faulty.name} is not one that the sender has uploaded`)
    );
  }

  private runSteps(batch: Batch, index: number): Outcome | undefined {
    if (this.steps.length === 0) return undefined;
    const message = {
      ...describeMessage(this.channel, batch, index),
      body: sliceBatch(batch, index, index + 1).bodies,
    };
    return this.state.run((stateOf) => {
      for (const step of this.steps) {
        const reason = refusalOf(step, message, stateOf(step.extension));
        if (reason !== undefined) return rejection(1, step.extension, toText(reason, limits.reasonLength));
      }
      return undefined;
    });
  }
}

function refusalOf(step: AdmitStep, message: AdmittedMessage, state: State): string | undefined {
  try {
    return step.admit(message, state)?.reject;
  } catch (error) {
    return `The extension failed: ${messageOf(error)}`;
  }
}
