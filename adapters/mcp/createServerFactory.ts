import type { McpServerFactory } from '@modelcontextprotocol/server'
import type { ApprovalSession } from './approvalForm.ts'
import { createServer } from './createServer.ts'
import { withElicitedApproval } from './elicitApproval.ts'
import { withMultiRoundApproval } from './multiRoundApproval.ts'
import type { ServedTool } from './tools.ts'

/** Creates servers that request approvals from the client's user, in the way that the client's protocol revision defines. */
export const createServerFactory =
  (tools: ServedTool[], instructions: string, session: ApprovalSession): McpServerFactory =>
  ({ era }) => {
    const withApproval = era === 'modern' ? withMultiRoundApproval : withElicitedApproval
    return createServer(withApproval(tools, session), instructions)
  }
