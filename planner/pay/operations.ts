import { gatewayCall, gatewayDisable, gatewayEnable, gatewaySearch } from './gateway.ts'
import { pay } from './planPay.ts'
import { spending } from './spending.ts'

export const payOperations = [pay, spending, gatewaySearch, gatewayEnable, gatewayCall, gatewayDisable] as const
