(** * Facts about trees, poolings and inputs that every proof uses *)

From Coq Require Import BinNat.
From mathcomp Require Import all_ssreflect all_algebra zify.
From Expressive Require Export Inequalities.
From Expressive Require Import Definitions.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

Definition is_relu (act : activation_kind) : bool := if act is ReLU then true else false.
Definition is_product (kind : pooling_kind) : bool := if kind is Product then true else false.
Definition is_max (kind : pooling_kind) : bool := if kind is Max then true else false.
Definition is_additive (kind : pooling_kind) : bool := ~~ is_product kind && ~~ is_max kind.

(** ** Children *)

Lemma all_belowP (P : pred nat) n : reflect (forall k, k < n -> P k) (all P (iota 0 n)).
Proof. by apply: (iffP allP) => H k; move: (H k); rewrite mem_iota. Qed.

Lemma has_belowP (P : pred nat) n : reflect (exists2 k, k < n & P k) (has P (iota 0 n)).
Proof. by apply: (iffP hasP) => -[k lt Pk]; exists k; rewrite // mem_iota in lt *. Qed.

Lemma iota_last n : iota 0 n.+1 = iota 0 n ++ [:: n].
Proof. by rewrite -addn1 iotaD. Qed.

Lemma big_iota T (zero : T) op n (f : nat -> T) :
  \big[op/zero]_(k <- iota 0 n) f k = \big[op/zero]_(k < n) f k.
Proof. by rewrite -(big_mkord xpredT) /index_iota subn0. Qed.

(** Finitely many choices need no axiom. *)
Lemma choose_below T (default : T) (P : nat -> T -> Prop) n :
  (forall k, k < n -> exists v, P k v) -> exists f, forall k, k < n -> P k (f k).
Proof.
elim: n => [|n IH] H; first by exists (fun _ => default).
have [f Pf] := IH (fun k lt => H k (ltnW lt)); have [v Pv] := H n (ltnSn n).
exists (fun k => if k == n then v else f k) => k lt.
by case: eqP => [->|ne] //; apply: Pf; lia.
Qed.

Lemma wideP m r n child :
  reflect [/\ m <= r, 0 < n & forall k, k < n -> wide m (child k)] (wide m (Node r n child)).
Proof. by apply: (iffP and3P) => -[? ? /all_belowP]. Qed.

Lemma leavesP r n child i :
  reflect (exists2 k, k < n & i \in leaves (child k)) (i \in leaves (Node r n child)).
Proof. by apply: (iffP flatten_mapP) => -[k lt ik]; exists k; rewrite // mem_iota in lt *. Qed.

Lemma leaves_last r n child : leaves (Node r n.+1 child) = leaves (Node r n child) ++ leaves (child n).
Proof. by rewrite [LHS]/leaves -/leaves iota_last map_cat flatten_cat /= cats0. Qed.

Lemma has_leaf m t : wide m t -> exists i, i \in leaves t.
Proof.
elim: t => [i _|r n child IH /wideP[_ n0 /(_ 0 n0)/IH[i it]]]; exists i; first exact: mem_head.
by apply/leavesP; exists 0.
Qed.

Lemma uniq_child r n child k : uniq (leaves (Node r n child)) -> k < n -> uniq (leaves (child k)).
Proof.
elim: n => // n IH; rewrite leaves_last cat_uniq ltnS leq_eqVlt => /and3P[front _ back].
by case/orP => [/eqP->|/IH]; auto.
Qed.

(** A patch lies under one child only. *)
Lemma same_child r n child i k l : uniq (leaves (Node r n child)) -> k < n -> l < n ->
  i \in leaves (child k) -> i \in leaves (child l) -> k = l.
Proof.
wlog kl : k l / k < l => [H u kn ln ik il|].
  by case: (ltngtP k l) => // lt; [apply: H | apply/esym/H].
elim: n => // n IH; rewrite leaves_last cat_uniq => /and3P[front /hasPn apart _] _ ln ik il.
have [E|ne] := eqVneq l n; last by apply: IH => //; lia.
by rewrite E in il kl; case/leavesP: (apart i il); exists k.
Qed.

Lemma well_formedP net : well_formed net ->
  [/\ 0 < templates net, wide 1 (layout net), uniq (leaves (layout net))
    & forall i, (i \in leaves (layout net)) = (i < patches net)].
Proof.
case/and3P=> M0 filled same; split=> // [|i]; first by rewrite (perm_uniq same) iota_uniq.
by rewrite (perm_mem same) mem_iota.
Qed.

Lemma leaves_shallow Z N : leaves (Node Z N Patch) = iota 0 N.
Proof. exact: flatten_seq1. Qed.

(** Ranks are too large for Coq's unary numbers, so whatever is computed uses the binary type [N]. *)
Definition product (s : seq N) : N := foldr N.mul 1%num s.

Lemma productE T (part : T -> N) (f : nat -> T) n :
  N.to_nat (product (map part (map f (iota 0 n)))) = \prod_(k < n) N.to_nat (part (f k)).
Proof.
rewrite -(big_iota _ _ _ (fun k => N.to_nat (part (f k)))).
by elim: iota => [|k s IH]; rewrite ?big_nil // big_cons -IH /= -/(product _); lia.
Qed.

Lemma min_either (P : nat -> Prop) a b : P (N.to_nat a) -> P (N.to_nat b) -> P (N.to_nat (N.min a b)).
Proof. by case: (N.min_spec a b) => -[_ ->]. Qed.

Definition power (m n : nat) : N := N.pow (N.of_nat m) (N.of_nat n).

Lemma powerE m n : N.to_nat (power m n) = (m ^ n)%N.
Proof.
by elim: n => // n IH; rewrite expnS -IH /power Nnat.Nat2N.inj_succ N.pow_succ_r' Nnat.N2Nat.inj_mul
  Nnat.Nat2N.id.
Qed.

(** ** Layers *)

(** All patches are at one depth, and [widths] lists the channels of the layers from the root down. *)
Fixpoint layered (widths : seq nat) (t : tree) : bool :=
  match t, widths with
  | Patch _, [::] => true
  | Node r n child, r' :: rest => (r == r') && all (fun k => layered rest (child k)) (iota 0 n)
  | _, _ => false
  end.

(** The matrices depend on the depth alone. *)
Definition by_depth T (w : address -> T) := forall p q, size p = size q -> w p = w q.

Lemma tied_by_depth T (w : address -> T) : by_depth (tied true w).
Proof. by move=> p q E; rewrite /tied E. Qed.

Lemma below_by_depth T k (w : address -> T) : by_depth w -> by_depth (below k w).
Proof. by move=> H p q E; apply: H; rewrite /= E. Qed.

(** ** Pairs of indices as one number *)

Lemma eq_digits d m n : (m == n) = (m %/ d == n %/ d) && (m %% d == n %% d).
Proof. by apply/eqP/andP => [->|[/eqP q /eqP r]] //; rewrite (divn_eq m d) q r -divn_eq. Qed.

Lemma digits_lt n d e : n < e * d -> n %/ d < e /\ n %% d < d.
Proof. by case: d => [|d]; rewrite ?muln0 // ltn_divLR // ltn_mod. Qed.

Lemma two_digits d high low : low < d -> (high * d + low) %/ d = high /\ (high * d + low) %% d = low.
Proof. by move=> lt; rewrite divnMDl ?modnMDl ?divn_small ?modn_small ?addn0 //; lia. Qed.

Lemma eq_two_digits d u u' e e' : e < d -> e' < d -> (u * d + e == u' * d + e') = (u == u') && (e == e').
Proof. by move=> /(two_digits u)[q r] /(two_digits u')[q' r']; rewrite (eq_digits d) q r q' r'. Qed.

(** ** Inputs as numbers in base M *)

Lemma splice_on_grid M rows x y : on_grid M x -> on_grid M y -> on_grid M (splice rows x y).
Proof. by move=> gx gy i; rewrite /splice; case: ifP. Qed.

Section Digits.
Variable M : nat.

(** The number whose digits are the templates at the patches [s], and an input that spells [k] there. *)
Definition number (s : seq nat) (x : input) : nat := foldr (fun i rest => rest * M + x i) 0 s.
Definition spelling (s : seq nat) (k : nat) : input := fun i => k %/ M ^ index i s %% M.

Lemma spelling_on_grid s k : 0 < M -> on_grid M (spelling s k).
Proof. by move=> M0 i; rewrite ltn_mod. Qed.

Lemma number_lt s x : on_grid M x -> number s x < M ^ size s.
Proof. by move=> grid; elim: s => //= i s IH; rewrite expnS; have := grid i; nia. Qed.

Lemma eq_number s x y : {in s, x =1 y} -> number s x = number s y.
Proof.
elim: s => //= i s IH same; rewrite same ?mem_head // IH // => j js.
by rewrite same // inE js orbT.
Qed.

Lemma spelling_number s x : on_grid M x -> {in s, spelling s (number s x) =1 x}.
Proof.
move=> grid; elim: s => //= i s IH j; rewrite inE /spelling /= eq_sym.
case: eqP => [<- _|_ /IH <-]; first by rewrite divn1 modnMDl modn_small.
by rewrite expnS divnMA divnMDl ?(divn_small (grid i)) ?addn0 //; have := grid i; lia.
Qed.

Lemma number_spelling s k : uniq s -> k < M ^ size s -> number s (spelling s k) = k.
Proof.
elim: s k => [[]|i s IH k] //= /andP[fresh u]; rewrite expnSr => lt.
rewrite (@eq_number _ _ (spelling s (k %/ M))) => [|j js].
  by rewrite IH ?ltn_divLR /spelling /= ?eqxx ?divn1 -?divn_eq //; nia.
by rewrite /spelling /= ifN ?expnS ?divnMA //; apply: contraNneq fresh => ->.
Qed.

End Digits.

Local Open Scope ring_scope.

(** The maximum of some numbers and 0. *)
Notation "\top_ ( i <- s ) v" := (\big[Num.max/0]_(i <- s) v)
  (at level 41, i, s at level 50, v at level 41).

Section Values.
Variable R : realFieldType.
Implicit Types (v : nat -> R) (w : weights R) (F : features R).

(** A sum with a single term that counts. *)
Lemma sum_single n j v : (j < n)%N -> \sum_(k < n) (k == j :> nat)%:R * v k = v j.
Proof.
move=> lt; rewrite (bigD1 (Ordinal lt)) //= eqxx mul1r big1 ?addr0 // => k.
by rewrite -val_eqE /= => /negbTE->; rewrite mul0r.
Qed.

Lemma sum_one n j (z : R) : (j < n)%N -> \sum_(k < n) (k == j :> nat)%:R * z = z.
Proof. exact: (sum_single (fun _ => z)). Qed.

(** A sum whose later terms are switched off. *)
Lemma sum_first m n v : (m <= n)%N -> \sum_(k < n) (k < m)%:R * v k = \sum_(k < m) v k.
Proof.
move=> le; rewrite (big_ord_widen _ _ le) [RHS]big_mkcond; apply: eq_bigr => k _.
by case: ltnP; rewrite ?mul1r ?mul0r.
Qed.

(** ** Poolings *)

Lemma activate_id act (z : R) : 0 <= z -> activate act z = z.
Proof. by case: act => //= /max_idPl. Qed.

Lemma eq_pool kind n v v' : (0 < n)%N -> (forall k, (k < n)%N -> v k = v' k) ->
  pool kind n v = pool kind n v'.
Proof.
by move=> n0 same; case: kind; rewrite /= ?(same 0%N) //; try congr (_ / _); apply: eq_bigr => k _;
  apply: same.
Qed.

Lemma pool_ext kind n v v' : v =1 v' -> pool kind n v = pool kind n v'.
Proof. by move=> same; case: kind; rewrite /= ?same; try congr (_ / _); apply: eq_bigr. Qed.

Lemma bigmax_ge (I : eqType) (s : seq I) (f : I -> R) seed i : i \in s ->
  f i <= \big[Num.max/seed]_(j <- s) f j.
Proof.
by elim: s => // j s IH; rewrite inE big_cons le_max => /orP[/eqP->|/IH->]; rewrite ?lexx ?orbT.
Qed.

Lemma max_ge n v k : (k < n)%N -> v k <= pool Max n v.
Proof. by move=> lt; rewrite /= -big_iota bigmax_ge // mem_iota. Qed.

Lemma max_attained n v : (0 < n)%N -> exists2 k, (k < n)%N & pool Max n v = v k.
Proof.
move=> n0; rewrite /=; elim/big_ind: _ => [|a b ? ?|k _]; [by exists 0%N | by case: leP | by exists k].
Qed.

Lemma max_is n v k : (k < n)%N -> (forall l, (l < n)%N -> v l <= v k) -> pool Max n v = v k.
Proof.
move=> lt top; apply/le_anti; rewrite max_ge // andbT.
by have [|l ln ->] := @max_attained n v; [lia | apply: top].
Qed.

Lemma top_le (s : seq nat) (v : nat -> R) z :
  (\top_(i <- s) v i <= z) = (0 <= z) && all (fun i => v i <= z) s.
Proof. by elim: s => [|i s IH]; rewrite ?big_nil ?andbT // big_cons ge_max IH andbCA. Qed.

Lemma top_ge0 (s : seq nat) (v : nat -> R) : 0 <= \top_(i <- s) v i.
Proof. by have := top_le s v (\top_(i <- s) v i); rewrite lexx => /esym/andP[]. Qed.

Lemma top_is (s : seq nat) (v : nat -> R) i :
  i \in s -> 0 <= v i -> {in s, forall j, v j <= v i} -> \top_(j <- s) v j = v i.
Proof. by move=> is_in v0 /allP top; apply/le_anti; rewrite top_le v0 top bigmax_ge. Qed.

Lemma shallow_score M act kind share N Z F w x : score (shallow M act kind share N Z) F w x =
  \sum_(a < Z) tied share w [::] 0%N a *
    pool kind N (fun i => activate act (\sum_(b < M) tied share w [:: i] a b * F (x i) b)).
Proof. by []. Qed.

(** ** A node reads only its own patches and weights *)

Variables (net : network) (F : features R).

Lemma conv_ext t w w' x y c : (forall p c a, w p c a = w' p c a) -> x =1 y ->
  conv net F t w x c = conv net F t w' y c.
Proof.
move=> + xy; elim: t w w' c => [i|r n child IH] w w' c same /=; apply: eq_bigr => a _; rewrite same ?xy //.
by congr (_ * _); apply: pool_ext => k; congr activate; apply: IH => p; apply: same.
Qed.

Lemma conv_local m t w x y c : wide m t -> {in leaves t, x =1 y} -> conv net F t w x c = conv net F t w y c.
Proof.
elim: t w c => [i|r n child IH] w c; first by move=> _ same; rewrite /= same ?mem_head.
case/wideP=> _ n0 filled same; apply: eq_bigr => a _; congr (_ * _); apply: eq_pool => // k kn.
by congr activate; apply: IH; auto => i ik; apply/same/leavesP; exists k.
Qed.

Lemma score_by_depth w x : by_depth w -> score net F w x = conv net F (layout net) w x 0.
Proof.
by move=> H; apply: conv_ext => // p c a; rewrite /tied; case: shared; rewrite // (H _ p) ?size_nseq.
Qed.

Lemma score_unshared w x : shared net = false -> score net F w x = conv net F (layout net) w x 0.
Proof. by rewrite /score => ->. Qed.

(** The channels above [t], where [x] is the input of [side], and [y] that of the other. *)
Definition seen (rows : pred nat) (side : bool) (t : tree) (w : weights R) (c : nat) (x y : input) : R :=
  conv net F t w (if side then splice rows x y else splice rows y x) c.

Lemma seen_foreign (rows : pred nat) (side : bool) t w c x y : wide 1 t ->
  all (fun i => rows i != side) (leaves t) ->
  seen rows side t w c x y = conv net F t w y c.
Proof.
by case: side => filled /allP foreign; apply: conv_local filled _ => i /foreign; rewrite /splice;
  case: (rows i).
Qed.

Lemma seen_flip rows side t w c x y : seen rows (~~ side) t w c x y = seen rows side t w c y x.
Proof. by case: side. Qed.

(** ** Building weights *)

(** The weights with the matrix [top] at the root, and [rest k] under child [k]. *)
Definition graft (top : nat -> nat -> R) (rest : nat -> weights R) : weights R :=
  fun p => if p is k :: p' then rest k p' else top.

Lemma stack_by_depth top (rest : weights R) : by_depth rest -> by_depth (graft top (fun _ => rest)).
Proof. by move=> H [|? p] [|? p'] // [/H]. Qed.

(** Some unshared weights make the convolution above [t] give the channels [f]. *)
Definition computes (t : tree) (f : nat -> tensor R) : Prop :=
  exists w, forall c x, on_grid (templates net) x -> conv net F t w x c = f c x.

Lemma eq_computes t f g :
  computes t f -> (forall c x, on_grid (templates net) x -> f c x = g c x) -> computes t g.
Proof. by move=> [w H] same; exists w => c x grid; rewrite H ?same. Qed.

Lemma computes_zero t : computes t (fun _ _ => 0).
Proof. by exists (fun _ _ _ => 0) => c x _; case: t => *; apply: big1 => a _; rewrite mul0r. Qed.

Lemma computes_node r n child (f : nat -> nat -> tensor R) (top : nat -> nat -> R) :
  (0 < n)%N -> (forall k, (k < n)%N -> computes (child k) (f k)) ->
  computes (Node r n child) (fun c x =>
    \sum_(a < r) top c a * pool (pooling net) n (fun k => activate (activation net) (f k a x))).
Proof.
move=> n0 /(choose_below (fun _ _ _ => 0))[rest H]; exists (graft top rest) => c x grid.
by apply: eq_bigr => a _; congr (_ * _); apply: eq_pool => // k kn; rewrite -H.
Qed.

(** With an invertible F, a row of first-layer weights gives any function of the template. *)
Lemma invert_features M : invertible M F ->
  exists row : (nat -> R) -> nat -> R, forall h d, (d < M)%N -> \sum_(a < M) row h a * F d a = h d.
Proof.
case: M => [|M]; first by exists id.
rewrite /invertible -unitfE -unitmxE; set A := \matrix_(d, a) _ => unit.
exists (fun h a => (invmx A *m \col_d h (val d)) (inord a) 0) => h d lt.
have /matrixP/(_ (Ordinal lt) 0) := mulKVmx unit (\col_d h (val d)).
by rewrite !mxE /= => <-; apply: eq_bigr => a _; rewrite inord_val mulrC [A _ _]mxE.
Qed.

Lemma computes_patch i (h : nat -> nat -> R) :
  invertible (templates net) F -> computes (Patch i) (fun c x => h c (x i)).
Proof. by case/invert_features=> row H; exists (fun _ c => row (h c)) => c x grid; apply: H. Qed.

Lemma one_hot_invertible M : invertible M (@one_hot R).
Proof.
rewrite /invertible (_ : \matrix_(d, a) _ = 1%:M) ?det1 ?oner_neq0 //.
by apply/matrixP => d a; rewrite !mxE /one_hot val_eqE; case: eqP.
Qed.

End Values.
