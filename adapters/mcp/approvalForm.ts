import type { ClientCapabilities, ElicitRequestFormParams } from '@modelcontextprotocol/server'
import type { Engine } from '../../engine/Engine.ts'
import type { ApprovalRequest } from '../../schemas/questions.ts'

/** One client's connection. `leaving` aborts once the client can no longer answer. */
export type ApprovalSession = { engine(): Promise<Engine>; leaving: AbortSignal }

/** Some clients accept an empty form without showing it, so approval requires `approve: true`. */
const FORM_SCHEMA: ElicitRequestFormParams['requestedSchema'] = {
  type: 'object',
  properties: { approve: { type: 'boolean', title: 'Approve this', default: false } },
  required: ['approve'],
}

/** An `elicitation` capability that names no mode means form mode. */
export const supportsForms = ({ elicitation }: ClientCapabilities = {}): boolean =>
  elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined)

export async function createApprovalForm(
  request: ApprovalRequest,
  { wallet, network }: Engine,
): Promise<ElicitRequestFormParams> {
  const { describeRequest } = await import('../cli/describeAction.ts')
  const message = [`Approve this for wallet ${wallet} on ${network.name}?`, ...describeRequest(request)].join('\n')
  return { mode: 'form', message, requestedSchema: FORM_SCHEMA }
}

/** True if approved, false if declined, and null if the form was dismissed or `response` does not match its schema. */
export function parseApprovalResponse(response: unknown): boolean | null {
  const { action, content } = Object(response)
  if (action === 'decline') return false
  return action === 'accept' && typeof content?.approve === 'boolean' ? content.approve : null
}
