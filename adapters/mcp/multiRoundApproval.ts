import { randomUUID } from 'node:crypto'
import { CLIENT_CAPABILITIES_META_KEY, inputRequired } from '@modelcontextprotocol/server'
import { stringify } from 'safe-stable-stringify'
import { sha256 } from '../../ledger/chain.ts'
import { refusal } from '../../planner/refusals.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import type { ApprovalRequest } from '../../schemas/questions.ts'
import { type ApprovalSession, createApprovalForm, parseApprovalResponse, supportsForms } from './approvalForm.ts'
import type { ServedTool } from './tools.ts'

/** The ledger keeps this many unanswered approval requests. */
const MAX_PENDING_FORMS = 50
const INVALID_REQUEST_STATE =
  'it is unknown, already used, or was issued for another tool or other arguments; call the tool again without it'

type PendingForm = {
  request: ApprovalRequest
  /** Digest of the tool name and arguments that the form was issued for. */
  callDigest: string
  /** The `APPROVAL_NEEDED` outcome of the call that issued the form. */
  outcome: ReturnType<ServedTool['call']>
}

/**
 * Approvals on protocol revision 2026-07-28. A call that needs approval ends with `input_required`, and the client
 * repeats it with the response and `requestState`, a random single-use key of the pending form. The response is
 * recorded for that form's approval request alone, so the engine requests approval again if the terms are now worse.
 */
export function withMultiRoundApproval(tools: ServedTool[], session: ApprovalSession): ServedTool[] {
  const pendingForms = new Map<string, PendingForm>()

  function addPendingForm(form: PendingForm): string {
    const requestState = randomUUID()
    pendingForms.set(requestState, form)
    if (pendingForms.size > MAX_PENDING_FORMS) pendingForms.delete(pendingForms.keys().next().value as string)
    return requestState
  }

  function takePendingForm(requestState: string, callDigest: string): PendingForm {
    const form = pendingForms.get(requestState)
    if (form?.callDigest !== callDigest) {
      throw new InvalidInputError('The request', [{ path: ['requestState'], problem: INVALID_REQUEST_STATE }])
    }
    pendingForms.delete(requestState)
    return form
  }

  return tools.map((tool) => ({
    ...tool,
    async call(fields, options, context) {
      const { envelope, inputResponses } = context.mcpReq
      const computeCallDigest = (): string => sha256(stringify([tool.listing.name, fields]))

      const requestState = context.mcpReq.requestState<string>()
      const form = requestState === undefined ? undefined : takePendingForm(requestState, computeCallDigest())
      if (form) {
        const isApproved = parseApprovalResponse(inputResponses?.approval)
        if (isApproved === null) return form.outcome
        const { owner } = await session.engine()
        await (isApproved ? owner.approve(form.request) : owner.decline(form.request)).catch((error) => {
          // An overlapping call with this `requestId` may have been approved first. The call below returns its result.
          if (!isApproved || fields.requestId === undefined || error.code !== 'APPROVAL_GONE') throw error
        })
        if (!isApproved) throw refusal('APPROVAL_DECLINED')
      }

      if (!supportsForms(Object(envelope)[CLIENT_CAPABILITIES_META_KEY])) return tool.call(fields, options, context)
      let request: ApprovalRequest | undefined
      // Null ends the run with `APPROVAL_NEEDED`, so no budget or lease is held while the form is open.
      const approve = (approvalRequest: ApprovalRequest): null => {
        request = approvalRequest
        return null
      }
      const outcome = tool.call(fields, { ...options, approve }, context)
      await outcome.catch(() => {})
      if (!request) return outcome
      const engine = await session.engine()
      // Without a `requestId` the new request has another id, and the superseded approval would allow a second action.
      if (form && form.request.id !== request.id) await engine.owner.decline(form.request)
      if (session.leaving.aborted) return outcome
      return inputRequired({
        inputRequests: { approval: inputRequired.elicit(await createApprovalForm(request, engine)) },
        requestState: addPendingForm({ request, callDigest: computeCallDigest(), outcome }),
      })
    },
  }))
}
