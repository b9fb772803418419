import { APPROVAL_SECONDS } from '../../planner/books.ts'
import type { ApprovalRequest } from '../../schemas/questions.ts'
import { type ApprovalSession, createApprovalForm, parseApprovalResponse, supportsForms } from './approvalForm.ts'
import type { CallContext, ServedTool } from './tools.ts'

/** Approvals before protocol revision 2026-07-28: the server sends `elicitation/create` while the call is in progress. */
export const withElicitedApproval = (tools: ServedTool[], session: ApprovalSession): ServedTool[] =>
  tools.map((tool) => ({
    ...tool,
    async call(fields, options, context) {
      if (!supportsForms(context.server.getClientCapabilities())) return tool.call(fields, options, context)
      let hasEnded = false

      async function approve(request: ApprovalRequest): Promise<boolean | null> {
        const said = await elicitApproval(request, session, context)
        if (said !== null) passOn(request, said, hasEnded).catch(() => {})
        return said
      }

      /** A person can take longer than a call may. Their answer then holds for when the agent asks again. */
      async function passOn(request: ApprovalRequest, isYes: boolean, isLate: boolean): Promise<void> {
        await call.catch(() => {})
        const { owner } = await session.engine()
        if (isLate || (await owner.standing()).waiting.some(({ asked }) => asked === request.asked))
          await (isYes ? owner.approve(request) : owner.decline(request))
      }

      const call = tool.call(fields, { ...options, approve }, context).finally(() => {
        hasEnded = true
      })
      return call
    },
  }))

/** Null for a form that was dismissed, or that failed. */
async function elicitApproval(
  request: ApprovalRequest,
  { engine, leaving }: ApprovalSession,
  { mcpReq }: CallContext,
): Promise<boolean | null> {
  const params = await createApprovalForm(request, await engine())
  const options = { signal: AbortSignal.any([leaving, mcpReq.signal]), timeout: APPROVAL_SECONDS * 1000 }
  return mcpReq.elicitInput(params, options).then(parseApprovalResponse, () => null)
}
