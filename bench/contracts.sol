// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ERC1967Proxy} from "@openzeppelin/contracts/proxy/ERC1967/ERC1967Proxy.sol";
import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";
import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";
import {ERC721Enumerable} from "@openzeppelin/contracts/token/ERC721/extensions/ERC721Enumerable.sol";

contract Nft is ERC721Enumerable {
    constructor() ERC721("Nft", "NFT") {}

    function mintAndGive(address to) external {
        uint256 id = totalSupply();
        _mint(msg.sender, id);
        transferFrom(msg.sender, to, id);
    }
}

contract ProxiedCoin is ERC20("Coin", "COIN") {
    function mint() external {
        _mint(msg.sender, 1e30);
    }
}

contract Proxy is ERC1967Proxy {
    constructor(address logic) ERC1967Proxy(logic, abi.encodeCall(ProxiedCoin.mint, ())) {}
}

contract Work {
    mapping(uint256 => uint256) cells;

    function compute(uint256 rounds) external pure returns (uint256 x) {
        uint256[] memory table = new uint256[](256);
        x = 1;
        for (uint256 i; i < rounds; ++i) {
            unchecked {
                x = mulmod(x + i, x ^ table[x & 255], type(uint256).max - 188) + (x >> 7) / (i + 1);
                if (i % 8 == 0) x = uint256(keccak256(abi.encode(x, i)));
                table[i & 255] = x;
            }
        }
    }

    function descend(uint256 depth) external returns (uint256) {
        return depth == 0 ? ++cells[0] : this.descend(depth - 1) + 1;
    }

    function store(uint256 first, uint256 count) external {
        for (uint256 i = first; i < first + count; ++i) cells[i] += cells[i / 2] + 1;
    }

    /// Sorts a fresh array and copies it about, as code that builds calldata or metadata does.
    function shuffle(uint256 length) external pure returns (bytes32) {
        uint256[] memory items = new uint256[](length);
        for (uint256 i; i < length; ++i) {
            uint256 item = (i * 7919) % 1009;
            uint256 j = i;
            for (; j > 0 && items[j - 1] > item; --j) items[j] = items[j - 1];
            items[j] = item;
        }
        bytes memory joined;
        for (uint256 i; i < 12; ++i) joined = bytes.concat(joined, abi.encode(items));
        return keccak256(joined);
    }
}
